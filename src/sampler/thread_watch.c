#include "sampler/thread_watch.h"

#include <errno.h>

#include "countertop/base/clock.h"

struct delivery {
    struct thread_watch *watch;
    struct engine_parts parts;
};

struct thread_watch *thread_watch_open(struct rig *rig, struct task_id task, bool from_exec,
                                       int *result)
{
    const struct scope *scope = rig->scope;
    const size_t posts = scope->some_cpus ? cpuset_count(&scope->cpus) : 1;
    struct thread_watch *watch = calloc(1, sizeof *watch + posts * sizeof *watch->posts);
    struct task_stat stat;

    *result = rig_allocated(rig, watch) ? 0 : -ENOMEM;
    for (int cpu = -1; *result == 0 && watch->post_count < posts;) {
        cpu = scope->some_cpus ? cpuset_next(&scope->cpus, cpu) : -1;

        const struct group_setup setup = {{task.tid, cpu, .group_fd = -1}, .from_exec = from_exec};
        struct post *post = &watch->posts[watch->post_count++];

        post->site = (struct site){.kind = SITE_THREAD, .setup = setup};
        *result = group_open(&post->clock, rig, setup, true);
        if (*result == 0 && !from_exec)
            *result = group_set_enabled(&post->clock, rig, true);
    }
    /* Read after the opening, so that it cannot describe an earlier owner of the id. A zombie is
     * refused as if it were another user's. */
    const bool ask = *result == 0 || (*result == -EACCES && scope->kind != SCOPE_SYSTEM);
    if (ask && !procfs_task_stat(task, &stat))
        *result = is_shortage(errno) ? -errno : -ESRCH;
    else if (ask && task_has_ended(&stat))
        *result = -ESRCH;
    if (*result == 0) {
        struct task_schedule schedule;

        watch->checked_busy_ns =
            rig->kernel->thread_schedule(task, &schedule) ? schedule.busy_ns : 0;
        census_introduce(&watch->known, task, &stat);
        return watch;
    }
    thread_watch_close(watch, rig);
    return NULL;
}

void thread_watch_close(struct thread_watch *watch, struct rig *rig)
{
    for (size_t i = 0; watch && i < watch->post_count; i++) {
        site_close(&watch->posts[i].site, rig);
        group_close(&watch->posts[i].clock, rig);
    }
    free(watch);
}

static void deliver(void *context, const struct member *member, const struct reading *change)
{
    const struct delivery *delivery = context;
    const int32_t slot = member->lane->counter->filled_slot;

    if (slot == NOT_SPLIT || (change && !change->enabled_ns && !change->value))
        return;

    struct share *share =
        census_report(&delivery->watch->known, delivery->parts.activity, delivery->parts.rig);
    if (share && change)
        share_add(share, (uint32_t)slot, *change);
    else if (share)
        share->partial |= 1U << slot;
}

void thread_watch_apply(struct thread_watch *watch, struct engine_parts parts,
                        const struct plan *plan)
{
    const struct reading_sink sink = {deliver, &(struct delivery){watch, parts}};

    for (struct post *post = watch->posts; post < watch->posts + watch->post_count; post++) {
        site_apply(&post->site, parts.rig, plan, &sink);
        post->site.setup.from_exec = false;
    }
}

void thread_watch_prune(struct thread_watch *watch, struct engine_parts parts)
{
    const struct reading_sink sink = {deliver, &(struct delivery){watch, parts}};

    for (size_t i = 0; i < watch->post_count; i++)
        site_prune(&watch->posts[i].site, parts.rig, &sink);
}

bool thread_watch_is_confined(const struct rig *rig, const struct pmu_unit *pmu)
{
    if (rig->scope->some_cpus)
        return true;
    CPUSET_FOR_EACH (cpu, &rig->online)
        if (!pmu_unit_covers(pmu, cpu))
            return true;
    return false;
}

static bool covers_every_cpu(const struct rig *rig, const struct counter *counter)
{
    CPUSET_FOR_EACH (cpu, &rig->online)
        if (scope_has_cpu(rig->scope, cpu) && !counter_covers(counter, cpu))
            return false;
    return true;
}

/* The kernel calls time on another core type, or on a CPU outside -C, enabled but not running. That
 * is not multiplexing, so the thread's own time in the scope takes the place of the enabled time.
 */
static void correct_enabled_time(struct share *share, const struct counter *counter,
                                 const struct rig *rig)
{
    struct reading *reading = &share->readings[counter->filled_slot];
    const bool may_multiplex = counter->lanes[0].pmu->group_count > 1;
    /* The clock and the counters are read one after another. */
    const uint64_t slack_ns = share->busy_ns / 100 + (may_multiplex ? 0 : 100 * NS_PER_US);
    const bool ran_throughout =
        reading->running_ns && reading->running_ns + slack_ns >= share->busy_ns;

    reading->enabled_ns = reading->running_ns;
    if (ran_throughout || counter_is_software(counter))
        return;
    if (covers_every_cpu(rig, counter))
        reading->enabled_ns = share->busy_ns;
    else if (may_multiplex)
        share->partial |= 1U << counter->filled_slot;
}

static void finish_share(struct thread_watch *watch, struct engine_parts parts, uint64_t busy_ns,
                         bool clock_failed)
{
    struct share *share = census_report(&watch->known, parts.activity, parts.rig);

    if (!share)
        return;
    share->busy_ns += busy_ns;
    share->busy_partial |= clock_failed || watch->late;
    share->partial |= watch->late ? UINT32_MAX : 0;
    watch->late = false;
    VECTOR_FOR_EACH (item, &parts.roster->counters) {
        const struct counter *counter = *item;

        if (counter->filled_slot == NOT_SPLIT)
            continue;
        share->counted |= 1U << counter->filled_slot;
        if (thread_watch_is_confined(parts.rig, counter->lanes[0].pmu))
            correct_enabled_time(share, counter, parts.rig);
    }
}

/* An exec changes the name, as the one that starts a command is bound to. */
static bool runs_the_same_program(const struct thread_watch *watch, const struct scope *scope,
                                  const char *name)
{
    enum {
        KEPT_BY_THE_KERNEL = 15
    };

    return strcmp(name, watch->known.identity.comm) == 0 ||
           (watch->posts[0].clock.setup.from_exec &&
            strncmp(name, basename(scope->command[0]), KEPT_BY_THE_KERNEL) == 0);
}

static void check_identity(struct thread_watch *watch, struct rig *rig, bool clock_ran)
{
    const struct thread_identity *identity = &watch->known.identity;
    struct task_stat stat;

    if (!procfs_task_stat(identity->id, &stat)) {
        watch->known.identity.exited = !rig->kernel->thread_exists(identity->id);
    } else if (stat.start_ns == identity->start_ns) {
        watch->leaving |=
            clock_ran && stat.exiting && runs_the_same_program(watch, rig->scope, stat.comm);
        census_describe(&watch->known, identity->id, &stat, rig);
    } else {
        watch->known.identity.exited = true;
    }
}

static uint64_t read_clocks(struct thread_watch *watch, const struct rig *rig, bool *failed)
{
    uint64_t busy_ns = 0;

    for (struct post *post = watch->posts; post < watch->posts + watch->post_count; post++) {
        const uint64_t before_ns = post->clock.times.running_ns;

        *failed |= group_read(&post->clock, rig, NULL) != GROUP_SOUND;
        busy_ns += MAX(post->clock.times.running_ns, before_ns) - before_ns;
    }
    return busy_ns;
}

/* The kernel silently takes the counters off a thread that execs a set-user-ID or unreadable
 * program, and an exec by another thread of its process takes over its id. /proc then runs ahead of
 * our clock. */
static bool seems_cut_off(struct thread_watch *watch, const struct task_schedule *schedule)
{
    const uint64_t clock_ns = watch->posts[0].clock.times.enabled_ns;
    const uint64_t counted_ns = clock_ns - watch->checked_clock_ns;
    /* /proc lags by up to a tick while a thread runs. */
    const uint64_t slack_ns = counted_ns / 16 + 20 * NS_PER_MS;
    const bool ahead = schedule->busy_ns < watch->checked_busy_ns ||
                       schedule->busy_ns - watch->checked_busy_ns > counted_ns + slack_ns;

    if (counted_ns || ahead) {
        watch->checked_clock_ns = clock_ns;
        watch->checked_busy_ns = schedule->busy_ns;
    }
    return ahead;
}

/* /proc also runs ahead while an exit frees memory, and when a hypervisor stops a CPU in the middle
 * of a switch. */
static bool has_an_excuse(struct thread_watch *watch, struct rig *rig)
{
    return watch->leaving || group_is_attached(&watch->posts[0].clock, rig);
}

/* A command that is over too soon for the above: nearly all of its life lies beyond our clock. */
static bool ended_unseen(const struct thread_watch *watch, const struct task_schedule *schedule)
{
    const struct group *clock = &watch->posts[0].clock;

    return clock->setup.from_exec && watch->known.identity.exited &&
           clock->times.enabled_ns < schedule->busy_ns / 32;
}

static void read_post(struct post *post, struct rig *rig, const struct reading_sink *sink,
                      int last_cpu)
{
    const uint64_t elsewhere_ns = post->clock.times.enabled_ns - post->clock.times.running_ns;

    site_read(&post->site, rig, sink);
    if (rig->scope->some_cpus)
        starvation_excuse_time(&post->site, elsewhere_ns - post->elsewhere_ns);
    else
        starvation_excuse_other_types(&post->site, rig, last_cpu);
    post->elsewhere_ns = elsewhere_ns;
}

uint64_t thread_watch_read(struct thread_watch *watch, struct engine_parts parts, bool thorough)
{
    const struct reading_sink sink = {deliver, &(struct delivery){watch, parts}};
    struct task_schedule schedule;
    bool failed = false;
    uint64_t busy_ns = read_clocks(watch, parts.rig, &failed);

    /* A thread that has not run has not exited either, nor lost its id to another. */
    if (!busy_ns && !failed && !thorough)
        return 0;

    const bool has_schedule =
        parts.rig->kernel->thread_schedule(watch->known.identity.id, &schedule);
    busy_ns += read_clocks(watch, parts.rig, &failed);

    const bool suspect = has_schedule && !failed && seems_cut_off(watch, &schedule);
    if (!busy_ns && !failed && !suspect)
        return 0;

    check_identity(watch, parts.rig, busy_ns != 0);
    busy_ns += read_clocks(watch, parts.rig, &failed);
    watch->cut_off = (suspect && !has_an_excuse(watch, parts.rig)) ||
                     (has_schedule && ended_unseen(watch, &schedule));
    for (size_t i = 0; i < watch->post_count; i++)
        read_post(&watch->posts[i], parts.rig, &sink, watch->known.identity.cpu);
    watch->late |= watch->cut_off;
    finish_share(watch, parts, busy_ns, failed);
    return busy_ns;
}
