#include "sampler/engine.h"

#include <errno.h>

/* Whether events may be opened there, and if not, why. `kernel_too` asks for kernel mode as well.
 */
static bool may_count(struct rig *rig, struct perf_target target, bool kernel_too,
                      struct error *err)
{
    const struct perf_config config = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = !kernel_too,
        .exclude_hv = !kernel_too,
    };
    union perf_attr attr = perf_attr_from(&config);

    attr.fields.disabled = true;

    const int fd = rig->kernel->open(&attr, target);
    if (fd >= 0)
        rig->kernel->close(fd);
    else
        access_explain(&rig->access, &config, target, -fd, err);
    return fd >= 0;
}

static bool may_count_cpus(struct rig *rig, struct error *err)
{
    CPUSET_FOR_EACH (cpu, &rig->online) {
        if (may_count(rig, (struct perf_target){.pid = -1, .cpu = cpu, .group_fd = -1}, true, err))
            return true;
        /* That one is just going offline. */
        if (err->errnum != ENODEV)
            break;
    }
    return false;
}

/* Ourselves, or any of the processes or threads that the user named. */
static bool may_count_threads(struct rig *rig, struct error *err)
{
    const struct scope *scope = rig->scope;
    const bool named = scope->kind == SCOPE_PROCESSES || scope->kind == SCOPE_THREADS;

    for (size_t i = 0; i < (named ? scope->id_count : 1); i++) {
        const struct perf_target target = {named ? scope->ids[i] : 0, .cpu = -1, .group_fd = -1};

        /* A main thread that has ended leaves the others of its process to be counted. */
        if (may_count(rig, target, false, err) || err->errnum == ESRCH)
            return true;
    }
    return false;
}

static bool use(struct rig *rig, enum engine_kind engine)
{
    static const char *const limits[ENGINE_KIND_COUNT] = {
        [ENGINE_TASKS] =
            "the tasks engine looks for new threads once an interval, and misses short ones",
        [ENGINE_PROC] =
            "these figures come from /proc, which counts differently and misses short threads",
    };

    rig->engine = engine;
    if (limits[engine])
        note(&rig->notes, NOTE_ENGINE_LIMITS, "%s%s", limits[engine],
             rig->scope->kind == SCOPE_SYSTEM ? "" : "; CPU rows show the whole machine's %CPU");
    if (engine == ENGINE_BPF && rig->tracer->in_pid_namespace && rig->scope->kind == SCOPE_SYSTEM)
        note(&rig->notes, NOTE_ENGINE_LIMITS,
             "threads outside this PID namespace are unattributed");
    return true;
}

static bool choose_best(struct rig *rig, const struct error *cpu_refusal)
{
    struct error why;

    if (rig->cpus_allowed) {
        rig->tracer = rig->kernel->open_tracer(rig->scope, &why);
        if (rig->tracer)
            return use(rig, ENGINE_BPF);
        note_error(&rig->notes, NOTE_ENGINE, "short threads are missed", &why);
        return use(rig, ENGINE_TASKS);
    }
    if (may_count_threads(rig, &why)) {
        note_error(&rig->notes, NOTE_ENGINE,
                   rig->scope->kind == SCOPE_SYSTEM ? "only your own threads are counted"
                                                    : "short threads are missed",
                   cpu_refusal);
        return use(rig, ENGINE_TASKS);
    }
    note_error(&rig->notes, NOTE_ENGINE, "figures from /proc",
               rig->scope->kind == SCOPE_SYSTEM ? cpu_refusal : &why);
    return use(rig, ENGINE_PROC);
}

static bool check_engine(struct rig *rig, enum engine_kind wanted, struct error *err)
{
    if (wanted == ENGINE_NONE && rig->scope->kind != SCOPE_SYSTEM) {
        error_usage(err, "without an engine only whole CPUs can be counted");
        return error_remedy(err, "choose another engine, or add -a to a command");
    }
    if (wanted == ENGINE_TASKS && !rig->cpus_allowed && rig->scope->kind == SCOPE_SYSTEM)
        note_error(&rig->notes, NOTE_ENGINE, "only your own threads are counted", err);
    if (wanted == ENGINE_TASKS)
        return rig->cpus_allowed || may_count_threads(rig, err);
    if (wanted == ENGINE_BPF && rig->cpus_allowed)
        return (rig->tracer = rig->kernel->open_tracer(rig->scope, err));
    return wanted == ENGINE_PROC || rig->cpus_allowed;
}

bool engine_choose(struct rig *rig, enum engine_kind wanted, struct error *err)
{
    error_fail(err, "no CPU is online");
    rig->cpus_allowed = may_count_cpus(rig, err);
    /* A shortage is no reason to settle for less in silence. */
    if (!rig->cpus_allowed && is_shortage(err->errnum))
        return false;
    if (wanted == ENGINE_AUTO)
        return choose_best(rig, err);
    return check_engine(rig, wanted, err) ? use(rig, wanted)
                                          : error_context(err, "--engine %s", engine_names[wanted]);
}

static void collect_nothing(struct engine *engine, uint32_t next_width)
{
    (void)engine;
    (void)next_width;
}

static void close_plain(struct engine *engine)
{
    free(engine);
}

struct engine *engine_open(struct engine_parts parts)
{
    static const struct engine_ops no_threads = {.collect = collect_nothing, .close = close_plain};

    if (parts.rig->engine == ENGINE_BPF)
        return bpf_engine_open(parts);
    if (parts.rig->engine == ENGINE_TASKS)
        return tasks_engine_open(parts);
    if (parts.rig->engine == ENGINE_PROC)
        return proc_engine_open(parts);

    struct engine *engine = malloc(sizeof *engine);
    if (engine)
        *engine = (struct engine){.ops = &no_threads, .parts = parts};
    return engine;
}
