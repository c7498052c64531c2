#include "sampler/plan/engine.h"

#include <errno.h>

/* Whether events may be opened there, and if not, why. `kernel_too` asks for kernel mode as well.
 */
static bool may_count(const struct engine_request *request, struct perf_target target,
                      bool kernel_too, struct error *err)
{
    const struct perf_config config = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = !kernel_too,
        .exclude_hv = !kernel_too,
    };
    union perf_attr attr = perf_attr_from(&config);

    attr.fields.disabled = true;

    const int fd = request->hardware->kernel->open(&attr, target);
    if (fd >= 0)
        request->hardware->kernel->close(fd);
    else
        access_explain(request->access, &config, target, -fd, err);
    return fd >= 0;
}

static bool may_count_cpus(const struct engine_request *request, struct error *err)
{
    CPUSET_FOR_EACH (cpu, &request->hardware->online) {
        if (may_count(request, (struct perf_target){.pid = -1, .cpu = cpu, .group_fd = -1}, true,
                      err))
            return true;
        /* That one is just going offline. */
        if (err->errnum != ENODEV)
            break;
    }
    return false;
}

/* Ourselves, or any of the processes or threads that the user named. */
static bool may_count_threads(const struct engine_request *request, struct error *err)
{
    const struct scope *scope = request->scope;
    const bool named =
        (scope->kind == SCOPE_PROCESSES || scope->kind == SCOPE_THREADS) && !scope->name_count;

    for (size_t i = 0; i < (named ? scope->id_count : 1); i++) {
        const struct perf_target target = {named ? scope->ids[i] : 0, .cpu = -1, .group_fd = -1};

        /* A main thread that has ended leaves the others of its process to be counted. */
        if (may_count(request, target, false, err) || err->errnum == ESRCH)
            return true;
    }
    return false;
}

static bool use(struct engine *engine, const struct engine_request *request, enum engine_kind kind)
{
    static const char *const limits[ENGINE_KIND_COUNT] = {
        [ENGINE_TASKS] =
            "the tasks engine looks for new threads once an interval, and misses short ones",
        [ENGINE_PROC] =
            "these figures come from /proc, which counts differently and misses short threads",
    };

    engine->kind = kind;
    engine->on_cpus =
        kind == ENGINE_BPF || kind == ENGINE_NONE ||
        (kind == ENGINE_TASKS && engine->cpus_allowed && request->scope->kind == SCOPE_SYSTEM);
    if (limits[kind])
        note(request->notes, NOTE_ENGINE_LIMITS, "%s%s", limits[kind],
             request->scope->kind == SCOPE_SYSTEM ? ""
                                                  : "; CPU rows show the whole machine's %CPU");
    if (kind == ENGINE_BPF && engine->tracer->in_pid_namespace &&
        request->scope->kind == SCOPE_SYSTEM)
        note(request->notes, NOTE_ENGINE_LIMITS,
             "threads outside this PID namespace are unattributed");
    return true;
}

static bool choose_best(struct engine *engine, const struct engine_request *request,
                        const struct error *cpu_refusal)
{
    struct error why;

    if (engine->cpus_allowed) {
        engine->tracer =
            request->hardware->kernel->open_tracer(request->scope, request->budget, &why);
        if (engine->tracer)
            return use(engine, request, ENGINE_BPF);
        note_error(request->notes, NOTE_ENGINE, "short threads are missed", &why);
        return use(engine, request, ENGINE_TASKS);
    }
    if (may_count_threads(request, &why)) {
        note_error(request->notes, NOTE_ENGINE,
                   request->scope->kind == SCOPE_SYSTEM ? "only your own threads are counted"
                                                        : "short threads are missed",
                   cpu_refusal);
        return use(engine, request, ENGINE_TASKS);
    }
    note_error(request->notes, NOTE_ENGINE, "figures from /proc",
               request->scope->kind == SCOPE_SYSTEM ? cpu_refusal : &why);
    return use(engine, request, ENGINE_PROC);
}

static bool check_engine(struct engine *engine, const struct engine_request *request,
                         struct error *err)
{
    const enum engine_kind wanted = request->wanted;

    if (wanted == ENGINE_NONE && request->scope->kind != SCOPE_SYSTEM) {
        error_usage(err, "without an engine only whole CPUs can be counted");
        return error_remedy(err, "choose another engine, or add -a to a command");
    }
    if (wanted == ENGINE_TASKS && !engine->cpus_allowed && request->scope->kind == SCOPE_SYSTEM)
        note_error(request->notes, NOTE_ENGINE, "only your own threads are counted", err);
    if (wanted == ENGINE_TASKS)
        return engine->cpus_allowed || may_count_threads(request, err);
    if (wanted == ENGINE_BPF && engine->cpus_allowed)
        return (engine->tracer =
                    request->hardware->kernel->open_tracer(request->scope, request->budget, err));
    return wanted == ENGINE_PROC || engine->cpus_allowed;
}

bool engine_choose(struct engine *engine, const struct engine_request *request, struct error *err)
{
    error_fail(err, "no CPU is online");
    engine->cpus_allowed = may_count_cpus(request, err);
    /* A shortage is no reason to settle for less in silence. */
    if (!engine->cpus_allowed && is_shortage(err->errnum))
        return false;
    if (request->wanted == ENGINE_AUTO)
        choose_best(engine, request, err);
    else if (check_engine(engine, request, err))
        use(engine, request, request->wanted);
    else
        return error_context(err, "--engine %s", engine_names[request->wanted]);

    const bool lists_threads =
        engine->tracer ? request->scope->kind == SCOPE_PROCESSES : engine->kind != ENGINE_NONE;
    if (lists_threads && !procfs_is_ours(err))
        return false;
    if (engine->tracer)
        engine->traced = calloc((size_t)request->hardware->cpu_limit, sizeof *engine->traced);
    return !engine->tracer || engine->traced || error_no_memory(err);
}

void engine_close(struct engine *engine)
{
    if (engine->tracer)
        engine->tracer->ops->close(engine->tracer);
    free(engine->traced);
}
