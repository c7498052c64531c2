/* Perf groups on each thread that can be found. */
#include <errno.h>
#include <inttypes.h>

#include "countertop/base/clock.h"
#include "sampler/identity/thread_finder.h"
#include "sampler/perf/planner.h"
#include "sampler/providers/thread_watch.h"

/* A resting thread is looked up in /proc only now and then, unless there are few. */
enum {
    THOROUGH_EVERY = 16,
    FEW_THREADS = 16
};

struct candidate {
    struct thread_watch *watch; /* NULL if it is not ours to watch, or has ended */
    uint64_t listed_in;
};

struct thread_groups {
    struct provider provider;
    struct plan plan;
    struct checkups checkups;
    struct thread_finder finder;
    struct hashmap candidates; /* by thread id */
    size_t unwatched;          /* for lack of descriptors, or some other passing reason */
    int obstacle;              /* the errno of the last of them */
    size_t guarded;            /* in a narrower scope, but not ours to watch */
    uint64_t round;
    bool started;
    bool shaken_off; /* a thread of a narrower scope has lost its counters */
};

static struct thread_groups *tasks_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct thread_groups, provider);
}

static struct thread_watch *watch_at(const struct thread_groups *tasks, size_t index)
{
    return ((struct candidate *)hashmap_value_at(&tasks->candidates, index))->watch;
}

static void forget(struct thread_groups *tasks, size_t index)
{
    const pid_t tid = *(const pid_t *)hashmap_key_at(&tasks->candidates, index);

    thread_watch_close(watch_at(tasks, index));
    hashmap_remove(&tasks->candidates, &tid);
}

static bool has_descriptors(const struct thread_groups *tasks)
{
    const struct provider_setup *with = &tasks->provider.with;
    const size_t posts = with->scope->some_cpus ? cpuset_count(&with->scope->cpus) : 1;

    return with->files->open + posts * (1 + plan_descriptors(&tasks->plan, -1)) <=
           perf_files_budget(with->files);
}

static void consider(struct thread_groups *tasks, struct task_id task)
{
    const struct provider_setup *with = &tasks->provider.with;
    struct candidate *candidate = hashmap_get(&tasks->candidates, &task.tid);
    const bool from_exec = !tasks->started && with->scope->kind == SCOPE_COMMAND;
    int result = -EMFILE;

    if (candidate) {
        candidate->listed_in = tasks->finder.round;
        tasks->guarded += !candidate->watch;
        return;
    }

    struct thread_watch *watch =
        has_descriptors(tasks) ? thread_watch_open(with, task, from_exec, &result) : NULL;
    if (!watch && result != -EACCES && result != -EPERM) {
        tasks->unwatched += result != -ESRCH;
        tasks->obstacle = result != -ESRCH ? -result : tasks->obstacle;
        return;
    }
    candidate = hashmap_put(&tasks->candidates, &task.tid, NULL);
    if (!note_allocation(with->notes, candidate)) {
        thread_watch_close(watch);
        return;
    }
    *candidate = (struct candidate){watch, tasks->finder.round};
    tasks->guarded += !watch;
    if (watch) {
        watch->late = tasks->started;
        thread_watch_apply(watch, &tasks->plan);
    }
}

/* An orphan is no longer listed as a descendant, but it is one still. */
static void forget_unlisted(struct thread_groups *tasks)
{
    const struct provider_setup *with = &tasks->provider.with;

    for (size_t i = tasks->candidates.count; i--;) {
        const struct candidate *candidate = hashmap_value_at(&tasks->candidates, i);

        if (candidate->listed_in != tasks->finder.round &&
            (!candidate->watch || with->scope->kind == SCOPE_CGROUP ||
             !with->kernel->thread_exists(known_thread_id(&candidate->watch->known))))
            forget(tasks, i);
    }
}

static void note_unwatched(const struct thread_groups *tasks)
{
    const struct provider_setup *with = &tasks->provider.with;
    struct error err;

    note_clear(with->notes, NOTE_GUARDED);
    if (tasks->guarded || tasks->shaken_off)
        note(
            with->notes, NOTE_GUARDED,
            "counts are missing for threads that are another user's or guard themselves; use sudo");
    if (!tasks->unwatched) {
        note_clear(with->notes, NOTE_UNWATCHED);
    } else if (tasks->obstacle == EMFILE) {
        note(with->notes, NOTE_UNWATCHED,
             "%zu threads cannot be watched within the limit of %" PRIu64
             " open files; raise it with ulimit -n, or narrow the scope",
             tasks->unwatched, with->files->access.descriptor_limit);
    } else {
        error_system(&err, tasks->obstacle, "%zu threads cannot be watched", tasks->unwatched);
        note(with->notes, NOTE_UNWATCHED, "%s", err.cause);
    }
}

static void find_threads(struct thread_groups *tasks)
{
    const bool listed =
        thread_finder_look(&tasks->finder, tasks->provider.with.scope, tasks->provider.with.notes);

    if (tasks->finder.failed || !(listed || (tasks->unwatched && has_descriptors(tasks))))
        return;
    tasks->unwatched = tasks->guarded = 0;
    VECTOR_FOR_EACH (task, &tasks->finder.tasks)
        consider(tasks, *task);
    forget_unlisted(tasks);
    if (tasks->provider.with.scope->kind == SCOPE_SYSTEM)
        tasks->guarded = 0;
    note_unwatched(tasks);
}

static void read_all(struct provider *provider)
{
    struct thread_groups *tasks = tasks_of(provider);
    struct interval *interval = provider->with.interval;

    tasks->round++;
    for (size_t i = tasks->candidates.count; i--;) {
        struct thread_watch *watch = watch_at(tasks, i);

        if (!watch)
            continue;
        thread_watch_read(watch,
                          tasks->candidates.count <= FEW_THREADS ||
                              (i + tasks->round) % THOROUGH_EVERY == 0,
                          task_figures_are_due(&watch->figures, provider->with.slots,
                                               i + tasks->round, tasks->candidates.count));
        tasks->shaken_off |= watch->cut_off && provider->with.scope->kind != SCOPE_SYSTEM;
        tasks->finder.stale |= watch->cut_off;
        if (watch->known.who.exited || watch->cut_off)
            forget(tasks, i);
    }
    interval->exits_missed = true;
    interval->counters_shaken_off = tasks->shaken_off;
    interval->threads_missing |= tasks->unwatched || tasks->guarded || tasks->finder.failed;
}

static void stop(struct provider *provider, const counter_list *leaving)
{
    struct thread_groups *tasks = tasks_of(provider);

    plan_drop(&tasks->plan, leaving);
    for (size_t i = 0; i < tasks->candidates.count; i++)
        if (watch_at(tasks, i))
            thread_watch_prune(watch_at(tasks, i), &tasks->plan);
}

static enum starvation worst_starvation(const struct thread_groups *tasks, bool peek)
{
    enum starvation worst = STARVATION_NONE;

    /* There only a full reading tells where the thread has been. */
    VECTOR_FOR_EACH (group, &tasks->plan.groups)
        if (peek && thread_watch_is_confined(&tasks->provider.with, group->pmu))
            return STARVATION_NONE;
    for (size_t i = 0; i < tasks->candidates.count; i++) {
        struct thread_watch *watch = watch_at(tasks, i);

        for (size_t post = 0; watch && post < watch->post_count; post++) {
            const enum starvation found =
                starvation_check(&watch->posts[post].open, &tasks->plan, peek);

            worst = MAX(worst, found);
        }
    }
    return worst;
}

static void apply(struct thread_groups *tasks, bool changed, bool peek)
{
    const struct provider_setup *with = &tasks->provider.with;
    const bool replan = changed || checkups_record(&tasks->checkups, worst_starvation(tasks, peek),
                                                   with->kernel->now_ns());

    if (replan) {
        plan_update(&tasks->plan,
                    &(struct plan_input){&tasks->provider.counters, with->metrics, with->hardware,
                                         with->scope, with->files, false});
        checkups_restart(&tasks->checkups);
    }
    for (size_t i = 0; (replan || !peek) && i < tasks->candidates.count; i++)
        if (watch_at(tasks, i))
            thread_watch_apply(watch_at(tasks, i), &tasks->plan);
    tasks->provider.due_ns = checkups_due(&tasks->checkups);
}

static void start(struct provider *provider, bool changed)
{
    struct thread_groups *tasks = tasks_of(provider);

    apply(tasks, changed, false);
    find_threads(tasks);
    provider->with.interval->threads_born |= tasks->finder.ids_moved;
    tasks->started = true;
}

static void upkeep(struct provider *provider)
{
    apply(tasks_of(provider), false, true);
}

static enum count_rows offer(const struct provider *provider, const struct counter *counter,
                             bool split)
{
    /* A hardware event on the CPUs would starve its own copy on the threads. */
    const bool would_starve = provider->with.engine->on_cpus && !counter_is_software(counter);

    return split && counter_follows_threads(counter) && !would_starve ? ROWS_THREADS : ROWS_NONE;
}

static bool open_provider(struct provider *provider)
{
    tasks_of(provider)->candidates = HASHMAP_OF(pid_t, struct candidate);
    return true;
}

static void close_provider(struct provider *provider)
{
    struct thread_groups *tasks = tasks_of(provider);

    for (size_t i = 0; i < tasks->candidates.count; i++)
        thread_watch_close(watch_at(tasks, i));
    hashmap_free(&tasks->candidates);
    thread_finder_free(&tasks->finder);
    plan_release(&tasks->plan);
}

const struct provider_kind thread_groups_provider = {
    .source = SOURCE_PERF,
    .size = sizeof(struct thread_groups),
    .open = open_provider,
    .close = close_provider,
    .offer = offer,
    .stop = stop,
    .read = read_all,
    .start = start,
    .upkeep = upkeep,
};

static enum count_rows offer_figure(const struct provider *provider, const struct counter *counter,
                                    bool split)
{
    (void)provider;
    return split && counter->figure != FIGURE_NONE && !counter->perf_works ? ROWS_THREADS
                                                                           : ROWS_NONE;
}

/* What perf cannot count, each thread's watch takes from /proc as it is read. */
const struct provider_kind thread_figures_provider = {
    .source = SOURCE_PROC,
    .size = sizeof(struct provider),
    .offer = offer_figure,
};
