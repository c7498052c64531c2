/* The figures that the kernel keeps for every thread anyway, open to all. */
#include <errno.h>

#include "countertop/base/clock.h"
#include "countertop/base/macros.h"
#include "sampler/identity/known_thread.h"
#include "sampler/identity/thread_finder.h"
#include "sampler/providers/task_figures.h"

struct sighting {
    struct known_thread known;
    struct task_figures figures;
    uint64_t process_busy_ns; /* of its whole process, when the figures were read */
    uint64_t listed_in;
};

struct proc_reader {
    struct provider provider;
    struct thread_finder finder;
    struct hashmap sightings; /* by thread id */
    uint64_t last_look_ns;    /* since boot; 0 before the first */
    uint64_t looks;
    bool last_look_failed;
};

/* Without `figures` the thread has gone, and taken its last counts along. */
static void report(struct proc_reader *proc, struct sighting *sighting,
                   struct task_figures *figures)
{
    const struct provider_setup *with = &proc->provider.with;
    const struct scope *scope = with->scope;

    /* /proc tells only where a thread ran last, so with -C its counts are a guess. */
    if (!scope_has_cpu(scope, sighting->known.who.cpu))
        return;

    struct share *share =
        known_thread_report(&sighting->known, &with->interval->threads, with->identities);
    if (!note_allocation(with->notes, share))
        return;
    /* A newcomer to a cgroup may have been born outside it. */
    share->busy_partial |= !figures || scope->some_cpus ||
                           (scope->kind == SCOPE_CGROUP && sighting->known.sightings == 1);
    share->partial |= share->busy_partial ? UINT32_MAX : 0;
    if (!figures)
        return;

    const uint64_t now_ns = figures->values[FIGURE_BUSY];
    const uint64_t busy_ns = now_ns - MIN(now_ns, sighting->figures.values[FIGURE_BUSY]);
    share->busy_ns += busy_ns;
    task_figures_report(&sighting->figures, figures, &with->interval->slots, share, busy_ns);
}

static void report_gone(struct proc_reader *proc, struct sighting *sighting)
{
    if (sighting->known.who.exited || !sighting->known.who.tid)
        return;
    sighting->known.who.exited = true;
    report(proc, sighting, NULL);
}

/* False if the thread could not be read for now. */
static bool look_at(struct proc_reader *proc, struct sighting *sighting, struct task_id task,
                    bool may_wait)
{
    const struct interval *interval = proc->provider.with.interval;
    /* Start times are rounded down to a clock tick. */
    const uint64_t tick_ns = 10 * NS_PER_MS;
    struct task_schedule schedule = {0};
    struct task_figures figures;
    struct task_stat stat;

    if (procfs_task_schedule(task, &schedule) && !may_wait &&
        schedule.turns == sighting->figures.turns &&
        schedule.busy_ns == sighting->figures.values[FIGURE_BUSY])
        return true;
    if (!task_figures_read(&figures, task, &schedule, &stat, interval->read_ns)) {
        if (is_shortage(errno))
            return false;
        if (!proc->provider.with.kernel->thread_exists(task))
            report_gone(proc, sighting);
        return true;
    }

    const bool is_new = !sighting->known.who.tid || sighting->known.who.start_ns != stat.start_ns;
    if (is_new) {
        report_gone(proc, sighting);
        known_thread_free(&sighting->known);
        *sighting = (struct sighting){.listed_in = proc->finder.round};
    }

    /* All that a newborn has done is news. An older thread only gives a baseline. */
    const bool has_baseline =
        !is_new || (proc->last_look_ns && stat.start_ns + tick_ns > proc->last_look_ns);
    const bool has_news =
        has_baseline && !sighting->known.who.exited &&
        (memcmp(figures.values, sighting->figures.values, sizeof figures.values) != 0 ||
         task_figures_show_a_wait(&sighting->figures, &figures, &interval->slots));

    if (is_new || has_news || task_has_ended(&stat) != sighting->known.who.exited)
        known_thread_describe(&sighting->known, task, &stat, proc->provider.with.identities);
    if (has_news)
        report(proc, sighting, &figures);
    sighting->figures = figures;
    return true;
}

static void drop_unlisted(struct proc_reader *proc)
{
    for (size_t i = proc->sightings.count; i--;) {
        struct sighting *sighting = hashmap_value_at(&proc->sightings, i);

        if (sighting->listed_in == proc->finder.round)
            continue;
        if (!proc->provider.with.kernel->thread_exists(known_thread_id(&sighting->known)))
            report_gone(proc, sighting);
        known_thread_free(&sighting->known);
        hashmap_remove_at(&proc->sightings, i);
    }
}

static struct proc_reader *reader_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct proc_reader, provider);
}

static void read_all(struct provider *provider)
{
    struct proc_reader *proc = reader_of(provider);
    const struct provider_setup *with = &provider->with;
    const uint64_t now_ns = clock_since_boot_ns();
    const bool listed = thread_finder_look(&proc->finder, with->scope, with->notes);
    bool failed = proc->finder.failed;
    uint64_t busy_ns = 0;
    uint64_t turn = proc->looks++;
    pid_t pid = 0;

    VECTOR_FOR_EACH (task, &proc->finder.tasks) {
        struct sighting *sighting = hashmap_put(&proc->sightings, &task->tid, NULL);

        if (!note_allocation(with->notes, sighting))
            return;
        /* This clock tells at little cost whether any thread of a process has run. */
        if (task->pid != pid)
            busy_ns = clock_process_cpu_ns(task->pid);
        pid = task->pid;
        sighting->listed_in = proc->finder.round;

        const bool may_wait =
            task_figures_are_due(&sighting->figures, with->slots, turn++, proc->finder.tasks.count);
        if ((busy_ns && busy_ns == sighting->process_busy_ns && !may_wait) ||
            look_at(proc, sighting, *task, may_wait))
            sighting->process_busy_ns = busy_ns;
        else
            failed = true;
    }
    if (listed)
        drop_unlisted(proc);
    with->interval->exits_missed |= with->scope->some_cpus;
    /* A command's baseline is from before its exec. */
    with->interval->threads_born |=
        proc->finder.ids_moved || (with->scope->kind == SCOPE_COMMAND && proc->looks == 2);
    /* What one look missed shows late in the next, or serves it only as a baseline. */
    with->interval->threads_missing |= failed || proc->last_look_failed;
    proc->last_look_failed = failed;
    proc->last_look_ns = now_ns;
}

static bool open_provider(struct provider *provider)
{
    reader_of(provider)->sightings = HASHMAP_OF(pid_t, struct sighting);
    return true;
}

static void close_provider(struct provider *provider)
{
    struct proc_reader *proc = reader_of(provider);

    for (size_t i = 0; i < proc->sightings.count; i++)
        known_thread_free(&((struct sighting *)hashmap_value_at(&proc->sightings, i))->known);
    hashmap_free(&proc->sightings);
    thread_finder_free(&proc->finder);
}

static enum count_rows offer(UNUSED const struct provider *provider, const struct counter *counter,
                             bool split)
{
    return split && counter->figure != FIGURE_NONE ? ROWS_THREADS : ROWS_NONE;
}

const struct provider_kind proc_provider = {
    .source = SOURCE_PROC,
    .size = sizeof(struct proc_reader),
    .open = open_provider,
    .close = close_provider,
    .offer = offer,
    .read = read_all,
};
