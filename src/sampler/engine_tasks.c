/* The `tasks` engine: counters of its own on each thread that it finds. */
#include <errno.h>
#include <inttypes.h>

#include "countertop/base/clock.h"
#include "sampler/engine.h"
#include "sampler/lineage.h"
#include "sampler/thread_watch.h"

/* A resting thread is looked up in /proc only now and then, unless there are few. */
enum {
    THOROUGH_EVERY = 16,
    FEW_THREADS = 16
};

struct candidate {
    struct thread_watch *watch; /* NULL if it is not ours to watch, or has ended */
    uint64_t census_round;
};

struct tasks_engine {
    struct engine engine;
    struct plan plan;
    struct census census;
    struct hashmap candidates; /* by thread id */
    struct lineage lineage;
    size_t unwatched; /* for lack of descriptors, or some other passing reason */
    int obstacle;     /* the errno of the last of them */
    size_t guarded;   /* in a narrower scope, but not ours to watch */
    uint64_t round;
    bool started;
};

static struct tasks_engine *tasks_of(struct engine *engine)
{
    return CONTAINER_OF(engine, struct tasks_engine, engine);
}

static struct thread_watch *watch_at(const struct tasks_engine *tasks, size_t index)
{
    return ((struct candidate *)hashmap_value_at(&tasks->candidates, index))->watch;
}

static void forget(struct tasks_engine *tasks, size_t index)
{
    const pid_t tid = *(const pid_t *)hashmap_key_at(&tasks->candidates, index);

    thread_watch_close(watch_at(tasks, index), tasks->engine.parts.rig);
    hashmap_remove(&tasks->candidates, &tid);
}

static bool has_descriptors(const struct tasks_engine *tasks)
{
    const struct rig *rig = tasks->engine.parts.rig;
    const size_t posts = rig->scope->some_cpus ? cpuset_count(&rig->scope->cpus) : 1;

    return rig->descriptors + posts * (1 + plan_descriptors(&tasks->plan, -1)) <=
           rig_descriptor_budget(rig);
}

static void consider(struct tasks_engine *tasks, struct task_id task)
{
    struct rig *rig = tasks->engine.parts.rig;
    struct candidate *candidate = hashmap_get(&tasks->candidates, &task.tid);
    const bool from_exec = !tasks->started && rig->scope->kind == SCOPE_COMMAND;
    int result = -EMFILE;

    if (candidate) {
        candidate->census_round = tasks->census.round;
        tasks->guarded += !candidate->watch;
        return;
    }

    struct thread_watch *watch =
        has_descriptors(tasks) ? thread_watch_open(rig, task, from_exec, &result) : NULL;
    if (!watch && result != -EACCES && result != -EPERM) {
        tasks->unwatched += result != -ESRCH;
        tasks->obstacle = result != -ESRCH ? -result : tasks->obstacle;
        return;
    }
    candidate = hashmap_put(&tasks->candidates, &task.tid, NULL);
    if (!rig_allocated(rig, candidate)) {
        thread_watch_close(watch, rig);
        return;
    }
    *candidate = (struct candidate){watch, tasks->census.round};
    tasks->guarded += !watch;
    if (watch) {
        watch->late = tasks->started;
        thread_watch_apply(watch, tasks->engine.parts, &tasks->plan);
    }
}

/* An orphan is no longer listed as a descendant, but it is one still. */
static void forget_unlisted(struct tasks_engine *tasks)
{
    const struct rig *rig = tasks->engine.parts.rig;

    for (size_t i = tasks->candidates.count; i--;) {
        const struct candidate *candidate = hashmap_value_at(&tasks->candidates, i);

        if (candidate->census_round != tasks->census.round &&
            (!candidate->watch || rig->scope->kind == SCOPE_CGROUP ||
             !rig->kernel->thread_exists(candidate->watch->known.identity.id)))
            forget(tasks, i);
    }
}

static void note_unwatched(const struct tasks_engine *tasks)
{
    struct rig *rig = tasks->engine.parts.rig;
    struct error err;

    note_clear(&rig->notes, NOTE_GUARDED);
    if (tasks->guarded || tasks->lineage.broken)
        note(
            &rig->notes, NOTE_GUARDED,
            "counts are missing for threads that are another user's or guard themselves; use sudo");
    if (!tasks->unwatched) {
        note_clear(&rig->notes, NOTE_UNWATCHED);
    } else if (tasks->obstacle == EMFILE) {
        note(&rig->notes, NOTE_UNWATCHED,
             "%zu threads cannot be watched within the limit of %" PRIu64
             " open files; raise it with ulimit -n, or narrow the scope",
             tasks->unwatched, rig->access.descriptor_limit);
    } else {
        error_system(&err, tasks->obstacle, "%zu threads cannot be watched", tasks->unwatched);
        note(&rig->notes, NOTE_UNWATCHED, "%s", err.cause);
    }
}

static void find_threads(struct tasks_engine *tasks)
{
    const bool listed = census_take(&tasks->census, tasks->engine.parts.rig);

    if (tasks->census.failed || !(listed || (tasks->unwatched && has_descriptors(tasks))))
        return;
    tasks->unwatched = tasks->guarded = 0;
    VECTOR_FOR_EACH (task, &tasks->census.tasks)
        consider(tasks, *task);
    forget_unlisted(tasks);
    if (tasks->engine.parts.rig->scope->kind == SCOPE_SYSTEM)
        tasks->guarded = 0;
    note_unwatched(tasks);
}

static void collect(struct engine *engine, uint32_t next_width)
{
    struct tasks_engine *tasks = tasks_of(engine);
    uint64_t watched_ns = 0;

    (void)next_width;
    if (!tasks->started)
        return;
    tasks->round++;
    for (size_t i = tasks->candidates.count; i--;) {
        struct thread_watch *watch = watch_at(tasks, i);

        if (!watch)
            continue;
        watched_ns += thread_watch_read(watch, engine->parts,
                                        tasks->candidates.count <= FEW_THREADS ||
                                            (i + tasks->round) % THOROUGH_EVERY == 0);
        tasks->lineage.broken |= watch->cut_off && engine->parts.rig->scope->kind != SCOPE_SYSTEM;
        tasks->census.stale |= watch->cut_off;
        if (watch->known.identity.exited || watch->cut_off)
            forget(tasks, i);
    }
    engine->whole_busy = lineage_read(&tasks->lineage, engine->parts.rig);
    /* The inherited clock was read last, and so is a little ahead. */
    engine->threads_missing = tasks->unwatched || tasks->guarded || tasks->census.failed ||
                              engine->whole_busy.delta > watched_ns + watched_ns / 50 + NS_PER_MS;
}

static void prune(struct engine *engine)
{
    struct tasks_engine *tasks = tasks_of(engine);

    lineage_update(&tasks->lineage, engine->parts);
    for (size_t i = 0; i < tasks->candidates.count; i++)
        if (watch_at(tasks, i))
            thread_watch_prune(watch_at(tasks, i), engine->parts);
}

static void apply(struct engine *engine, bool plan_again)
{
    struct tasks_engine *tasks = tasks_of(engine);

    if (plan_again)
        plan_update(&tasks->plan, PLAN_FOR_THREADS, engine->parts.roster, engine->parts.rig);
    for (size_t i = 0; i < tasks->candidates.count; i++)
        if (watch_at(tasks, i))
            thread_watch_apply(watch_at(tasks, i), engine->parts, &tasks->plan);
    if (!tasks->started && engine->parts.rig->scope->kind == SCOPE_COMMAND)
        lineage_open(&tasks->lineage, engine->parts);
    find_threads(tasks);
    engine->threads_born = tasks->census.ids_moved && !tasks->lineage.groups.count;
    tasks->started = true;
}

static enum starvation check_starvation(struct engine *engine, bool peek)
{
    struct tasks_engine *tasks = tasks_of(engine);
    enum starvation worst = STARVATION_NONE;

    /* There only a full reading tells where the thread has been. */
    VECTOR_FOR_EACH (group, &tasks->plan.groups)
        if (peek && thread_watch_is_confined(engine->parts.rig, group->pmu))
            return STARVATION_NONE;
    for (size_t i = 0; i < tasks->candidates.count; i++) {
        struct thread_watch *watch = watch_at(tasks, i);

        for (size_t post = 0; watch && post < watch->post_count; post++) {
            const enum starvation found =
                starvation_check(&watch->posts[post].site, engine->parts.rig, &tasks->plan, peek);

            worst = MAX(worst, found);
        }
    }
    return worst;
}

static void close_engine(struct engine *engine)
{
    struct tasks_engine *tasks = tasks_of(engine);

    for (size_t i = 0; i < tasks->candidates.count; i++)
        thread_watch_close(watch_at(tasks, i), engine->parts.rig);
    lineage_close(&tasks->lineage, engine->parts.rig);
    hashmap_free(&tasks->candidates);
    census_free(&tasks->census);
    plan_release(&tasks->plan);
    free(tasks);
}

struct engine *tasks_engine_open(struct engine_parts parts)
{
    static const struct engine_ops ops = {collect, prune, apply, check_starvation, close_engine};
    struct tasks_engine *tasks = malloc(sizeof *tasks);

    if (!tasks)
        return NULL;
    *tasks = (struct tasks_engine){
        .engine = {&ops, parts, .misses_exits = true},
        .candidates = HASHMAP_OF(pid_t, struct candidate),
    };
    return &tasks->engine;
}
