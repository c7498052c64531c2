/* The `proc` engine: the figures that the kernel keeps for every thread anyway, open to all. */
#include <errno.h>

#include "countertop/base/clock.h"
#include "sampler/census.h"
#include "sampler/engine.h"

struct sighting {
    struct known_thread known;
    uint64_t figures[PROC_FIGURE_COUNT];
    uint64_t turns;
    uint64_t process_busy_ns; /* of its whole process, when the figures were read */
    uint64_t census_round;
};

struct proc_engine {
    struct engine engine;
    struct census census;
    struct hashmap sightings; /* by thread id */
    uint64_t last_look_ns;    /* since boot; 0 before the first */
    bool last_look_failed;
};

static bool read_figures(struct task_id task, const struct task_schedule *schedule,
                         struct task_stat *stat, uint64_t *figures)
{
    struct task_status status;

    if (!procfs_task_stat(task, stat) || !procfs_task_status(task.tid, &status))
        return false;
    figures[PROC_NONE] = 0;
    figures[PROC_FAULTS] = stat->minor_faults + stat->major_faults;
    figures[PROC_MINOR_FAULTS] = stat->minor_faults;
    figures[PROC_MAJOR_FAULTS] = stat->major_faults;
    figures[PROC_SWITCHES] = status.switches;
    figures[PROC_BUSY] = schedule->turns ? schedule->busy_ns : stat->busy_ns;
    return true;
}

/* Without `figures` the thread has gone, and taken its last counts along. */
static void report(struct proc_engine *proc, struct sighting *sighting, const uint64_t *figures)
{
    const struct engine_parts *parts = &proc->engine.parts;
    const struct scope *scope = parts->rig->scope;

    /* /proc tells only where a thread ran last, so with -C its counts are a guess. */
    if (!scope_has_cpu(scope, sighting->known.identity.cpu))
        return;

    struct share *share = census_report(&sighting->known, parts->activity, parts->rig);
    if (!share)
        return;
    share->busy_partial |= !figures || scope->some_cpus;
    share->partial |= share->busy_partial ? UINT32_MAX : 0;
    if (figures)
        share->busy_ns +=
            figures[PROC_BUSY] - MIN(figures[PROC_BUSY], sighting->figures[PROC_BUSY]);
    VECTOR_FOR_EACH (counter, &parts->roster->counters) {
        const enum proc_figure figure = counter_proc_figure(*counter);

        if (figures && (*counter)->filled_slot != NOT_SPLIT &&
            figures[figure] >= sighting->figures[figure])
            share_add(share, (uint32_t)(*counter)->filled_slot,
                      (struct reading){figures[figure] - sighting->figures[figure], share->busy_ns,
                                       share->busy_ns});
    }
}

static void report_gone(struct proc_engine *proc, struct sighting *sighting)
{
    if (sighting->known.identity.exited || !sighting->known.identity.id.tid)
        return;
    sighting->known.identity.exited = true;
    report(proc, sighting, NULL);
}

/* False if the thread could not be read for now. */
static bool look_at(struct proc_engine *proc, struct sighting *sighting, struct task_id task)
{
    /* Start times are rounded down to a clock tick. */
    const uint64_t tick_ns = 10 * NS_PER_MS;
    struct task_schedule schedule = {0};
    uint64_t figures[PROC_FIGURE_COUNT];
    struct task_stat stat;

    if (procfs_task_schedule(task, &schedule) && schedule.turns == sighting->turns &&
        schedule.busy_ns == sighting->figures[PROC_BUSY])
        return true;
    if (!read_figures(task, &schedule, &stat, figures)) {
        if (is_shortage(errno))
            return false;
        if (!proc->engine.parts.rig->kernel->thread_exists(task))
            report_gone(proc, sighting);
        return true;
    }

    const bool is_new =
        !sighting->known.identity.id.tid || sighting->known.identity.start_ns != stat.start_ns;
    if (is_new) {
        report_gone(proc, sighting);
        *sighting = (struct sighting){.census_round = proc->census.round};
    }

    /* All that a newborn has done is news. An older thread only gives a baseline. */
    const bool has_baseline =
        !is_new || (proc->last_look_ns && stat.start_ns + tick_ns > proc->last_look_ns);
    if (has_baseline && !sighting->known.identity.exited &&
        memcmp(figures, sighting->figures, sizeof figures) != 0) {
        census_describe(&sighting->known, task, &stat, proc->engine.parts.rig);
        report(proc, sighting, figures);
    } else {
        census_introduce(&sighting->known, task, &stat);
    }
    memcpy(sighting->figures, figures, sizeof figures);
    sighting->turns = schedule.turns;
    return true;
}

static void drop_unlisted(struct proc_engine *proc)
{
    for (size_t i = proc->sightings.count; i--;) {
        struct sighting *sighting = hashmap_value_at(&proc->sightings, i);
        const pid_t tid = *(const pid_t *)hashmap_key_at(&proc->sightings, i);

        if (sighting->census_round == proc->census.round)
            continue;
        if (!proc->engine.parts.rig->kernel->thread_exists(sighting->known.identity.id))
            report_gone(proc, sighting);
        hashmap_remove(&proc->sightings, &tid);
    }
}

static void collect(struct engine *engine, uint32_t next_width)
{
    struct proc_engine *proc = CONTAINER_OF(engine, struct proc_engine, engine);
    const uint64_t now_ns = clock_since_boot_ns();
    const bool listed = census_take(&proc->census, engine->parts.rig);
    bool failed = proc->census.failed;
    uint64_t busy_ns = 0;
    pid_t pid = 0;

    (void)next_width;
    VECTOR_FOR_EACH (task, &proc->census.tasks) {
        struct sighting *sighting = hashmap_put(&proc->sightings, &task->tid, NULL);

        if (!rig_allocated(engine->parts.rig, sighting))
            return;
        /* This clock tells at little cost whether any thread of a process has run. */
        if (task->pid != pid)
            busy_ns = clock_process_cpu_ns(task->pid);
        pid = task->pid;
        sighting->census_round = proc->census.round;
        if ((busy_ns && busy_ns == sighting->process_busy_ns) || look_at(proc, sighting, *task))
            sighting->process_busy_ns = busy_ns;
        else
            failed = true;
    }
    if (listed)
        drop_unlisted(proc);
    engine->threads_born = proc->census.ids_moved;
    /* What one look missed shows late in the next, or serves it only as a baseline. */
    engine->threads_missing = failed || proc->last_look_failed;
    proc->last_look_failed = failed;
    proc->last_look_ns = now_ns;
}

static void close_engine(struct engine *engine)
{
    struct proc_engine *proc = CONTAINER_OF(engine, struct proc_engine, engine);

    census_free(&proc->census);
    hashmap_free(&proc->sightings);
    free(proc);
}

struct engine *proc_engine_open(struct engine_parts parts)
{
    static const struct engine_ops ops = {.collect = collect, .close = close_engine};
    struct proc_engine *proc = malloc(sizeof *proc);

    if (!proc)
        return NULL;
    *proc = (struct proc_engine){
        .engine = {&ops, parts, .misses_exits = parts.rig->scope->some_cpus},
        .sightings = HASHMAP_OF(pid_t, struct sighting),
    };
    return &proc->engine;
}
