#include "sampler/providers/thread_watch.h"

#include <errno.h>

#include "countertop/base/clock.h"
#include "sampler/perf/core_type_readings.h"

struct thread_watch *thread_watch_open(const struct provider_setup *with, struct task_id task,
                                       bool from_exec, int *result)
{
    const struct scope *scope = with->scope;
    const size_t posts = scope->some_cpus ? cpuset_count(&scope->cpus) : 1;
    struct thread_watch *watch = calloc(1, sizeof *watch + posts * sizeof *watch->posts);
    struct task_stat stat;

    *result = note_allocation(with->notes, watch) ? 0 : -ENOMEM;
    for (int cpu = -1; *result == 0 && watch->post_count < posts;) {
        cpu = scope->some_cpus ? cpuset_next(&scope->cpus, cpu) : -1;

        const struct group_setup setup = {
            with->files, {task.tid, cpu, .group_fd = -1}, .from_exec = from_exec};
        struct post *post = &watch->posts[watch->post_count++];

        post->open = (struct open_groups){.kind = GROUPS_ON_THREAD, .setup = setup};
        *result = group_open(&post->clock, setup, true);
        if (*result == 0 && !from_exec)
            *result = group_set_enabled(&post->clock, true);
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
            with->kernel->thread_schedule(task, &schedule) ? schedule.busy_ns : 0;
        watch->with = with;
        known_thread_describe(&watch->known, task, &stat, with->identities);
        return watch;
    }
    thread_watch_close(watch);
    return NULL;
}

void thread_watch_close(struct thread_watch *watch)
{
    for (size_t i = 0; watch && i < watch->post_count; i++) {
        open_groups_close(&watch->posts[i].open);
        group_close(&watch->posts[i].clock);
    }
    if (watch)
        known_thread_free(&watch->known);
    free(watch);
}

static struct share *report(const struct thread_watch *watch)
{
    const struct provider_setup *with = watch->with;
    struct share *share =
        known_thread_report(&watch->known, &with->interval->threads, with->identities);

    note_allocation(with->notes, share);
    return share;
}

static void deliver(void *context, const struct member *member, const struct reading *change)
{
    const struct thread_watch *watch = context;
    const int32_t slot = slots_find(&watch->with->interval->slots, member->event->counter);

    if (slot == NOT_SPLIT || (change && !change->enabled_ns && !change->value))
        return;

    struct share *share = report(watch);
    if (share && change)
        share_add(share, (uint32_t)slot, *change);
    else if (share)
        share->partial |= 1U << slot;
}

struct interval_reading {
    struct thread_watch *watch;
    struct core_type_readings by_type;
};

static void deliver_by_type(void *context, const struct member *member,
                            const struct reading *change)
{
    struct interval_reading *reading = context;
    const int32_t slot = slots_find(&reading->watch->with->interval->slots, member->event->counter);

    if (change && slot != NOT_SPLIT)
        core_type_readings_add(&reading->by_type, member->event->pmu, (uint32_t)slot, *change);
    deliver(reading->watch, member, change);
}

static bool look_at_figures(const struct thread_watch *watch, uint64_t now_ns,
                            struct task_figures *out)
{
    const struct task_id task = known_thread_id(&watch->known);
    struct task_schedule schedule = {0};
    struct task_stat stat;

    watch->with->kernel->thread_schedule(task, &schedule);
    return task_figures_read(out, task, &schedule, &stat, now_ns) &&
           stat.start_ns == watch->known.who.start_ns;
}

void thread_watch_apply(struct thread_watch *watch, const struct plan *plan)
{
    const struct reading_sink sink = {deliver, watch};

    for (struct post *post = watch->posts; post < watch->posts + watch->post_count; post++) {
        open_groups_apply(&post->open, plan, &sink);
        post->open.setup.from_exec = false;
    }
    if (!task_figures_slots(watch->with->slots) ||
        (!watch->figures.state &&
         !look_at_figures(watch, watch->with->kernel->now_ns(), &watch->figures)))
        watch->figures = (struct task_figures){0};
}

void thread_watch_prune(struct thread_watch *watch, const struct plan *plan)
{
    const struct reading_sink sink = {deliver, watch};

    for (size_t i = 0; i < watch->post_count; i++)
        open_groups_prune(&watch->posts[i].open, plan, &sink);
}

bool thread_watch_is_confined(const struct provider_setup *with, const struct pmu_unit *pmu)
{
    if (with->scope->some_cpus)
        return true;
    CPUSET_FOR_EACH (cpu, &with->hardware->online)
        if (!pmu_unit_covers(pmu, cpu))
            return true;
    return false;
}

static bool covers_every_cpu(const struct provider_setup *with, const struct counter *counter)
{
    CPUSET_FOR_EACH (cpu, &with->hardware->online)
        if (scope_has_cpu(with->scope, cpu) && !counter_covers(counter, cpu))
            return false;
    return true;
}

/* The kernel calls time on another core type, or on a CPU outside -C, enabled but not running. That
 * is not multiplexing, so the thread's own time in the scope takes the place of the enabled time.
 */
static void correct_enabled_time(const struct provider_setup *with, struct share *share,
                                 const struct core_type_readings *by_type, uint32_t slot)
{
    const struct counter *counter = with->interval->slots.owners[slot];
    struct reading *reading = &share->readings[slot];
    const bool may_multiplex = counter->events[0].pmu->group_count > 1;
    /* The clock and the counters are read one after another. */
    const uint64_t slack_ns = share->busy_ns / 100 + (may_multiplex ? 0 : 100 * NS_PER_US);
    const bool ran_throughout =
        reading->running_ns && reading->running_ns + slack_ns >= share->busy_ns;

    reading->enabled_ns = reading->running_ns;
    if (ran_throughout || counter_is_software(counter))
        return;
    if (covers_every_cpu(with, counter)) {
        reading->enabled_ns = share->busy_ns;
        core_type_readings_weigh(by_type, slot, reading);
    } else if (may_multiplex) {
        uint64_t own_ns = share->busy_ns;

        if (core_type_readings_time(by_type, &with->hardware->online, slot, &own_ns))
            reading->enabled_ns = MAX(own_ns, reading->running_ns + (own_ns != 0));
        else
            share->partial |= 1U << slot;
    }
}

/* `figures` is NULL if they could not be read. */
static void finish_share(struct thread_watch *watch, const struct core_type_readings *by_type,
                         uint64_t busy_ns, bool clock_failed, struct task_figures *figures)
{
    const struct slots *slots = &watch->with->interval->slots;
    struct share *share = report(watch);

    if (!share)
        return;
    share->busy_ns += busy_ns;
    share->busy_partial |= clock_failed || watch->late;
    share->partial |= watch->late ? UINT32_MAX : 0;
    watch->late = false;
    if (figures)
        task_figures_report(&watch->figures, figures, slots, share, busy_ns);
    /* /proc cannot leave out the other CPUs. */
    if (!figures || watch->with->scope->some_cpus)
        share->partial |= task_figures_slots(slots);
    for (uint32_t slot = 0; slot < watch->with->interval->threads.width; slot++) {
        const struct counter *counter = slots->owners[slot];

        if (!counter || !counter->perf_works)
            continue;
        share->counted |= 1U << slot;
        if (thread_watch_is_confined(watch->with, counter->events[0].pmu))
            correct_enabled_time(watch->with, share, by_type, slot);
    }
}

/* An exec changes the name, as the one that starts a command is bound to. */
static bool runs_the_same_program(const struct thread_watch *watch, const struct scope *scope,
                                  const char *name)
{
    enum {
        KEPT_BY_THE_KERNEL = 15
    };

    return strcmp(name, watch->known.comm) == 0 ||
           (watch->posts[0].clock.setup.from_exec &&
            strncmp(name, basename(scope->command[0]), KEPT_BY_THE_KERNEL) == 0);
}

static void check_identity(struct thread_watch *watch, bool clock_ran)
{
    const struct provider_setup *with = watch->with;
    const struct task_id task = known_thread_id(&watch->known);
    struct task_stat stat;

    if (!procfs_task_stat(task, &stat)) {
        watch->known.who.exited = !with->kernel->thread_exists(task);
    } else if (stat.start_ns == watch->known.who.start_ns) {
        watch->leaving |=
            clock_ran && stat.exiting && runs_the_same_program(watch, with->scope, stat.comm);
        known_thread_describe(&watch->known, task, &stat, with->identities);
    } else {
        watch->known.who.exited = true;
    }
}

static uint64_t read_clocks(struct thread_watch *watch, bool *failed)
{
    uint64_t busy_ns = 0;

    for (struct post *post = watch->posts; post < watch->posts + watch->post_count; post++) {
        const uint64_t before_ns = post->clock.times.running_ns;

        *failed |= group_read(&post->clock, NULL) != GROUP_SOUND;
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
static bool has_an_excuse(struct thread_watch *watch)
{
    return watch->leaving || group_is_attached(&watch->posts[0].clock);
}

/* A command that is over too soon for the above: nearly all of its life lies beyond our clock. */
static bool ended_unseen(const struct thread_watch *watch, const struct task_schedule *schedule)
{
    const struct group *clock = &watch->posts[0].clock;

    return clock->setup.from_exec && watch->known.who.exited &&
           clock->times.enabled_ns < schedule->busy_ns / 32;
}

static void read_post(struct post *post, const struct provider_setup *with,
                      const struct reading_sink *sink, int last_cpu)
{
    const uint64_t elsewhere_ns = post->clock.times.enabled_ns - post->clock.times.running_ns;

    open_groups_read(&post->open, sink);
    if (with->scope->some_cpus)
        starvation_excuse_time(&post->open, elsewhere_ns - post->elsewhere_ns);
    else
        starvation_excuse_other_types(&post->open, &with->hardware->online, last_cpu);
    post->elsewhere_ns = elsewhere_ns;
}

/* False if the thread has not run. */
static bool read_counters(struct interval_reading *reading, bool thorough, uint64_t *busy_ns,
                          bool *failed)
{
    struct thread_watch *watch = reading->watch;
    const struct reading_sink sink = {deliver_by_type, reading};
    struct task_schedule schedule;

    *busy_ns = read_clocks(watch, failed);

    /* A thread that has not run has not exited either, nor lost its id to another. */
    if (!*busy_ns && !*failed && !thorough)
        return false;

    const bool has_schedule =
        watch->with->kernel->thread_schedule(known_thread_id(&watch->known), &schedule);
    *busy_ns += read_clocks(watch, failed);

    const bool suspect = has_schedule && !*failed && seems_cut_off(watch, &schedule);
    if (!*busy_ns && !*failed && !suspect)
        return false;

    check_identity(watch, *busy_ns != 0);
    *busy_ns += read_clocks(watch, failed);
    watch->cut_off =
        (suspect && !has_an_excuse(watch)) || (has_schedule && ended_unseen(watch, &schedule));
    for (size_t i = 0; i < watch->post_count; i++)
        read_post(&watch->posts[i], watch->with, &sink, watch->known.who.cpu);
    watch->late |= watch->cut_off;
    return true;
}

void thread_watch_read(struct thread_watch *watch, bool thorough, bool may_wait)
{
    const struct provider_setup *with = watch->with;
    struct task_figures figures = {0};
    struct interval_reading reading;
    uint64_t busy_ns;
    bool failed = false;

    reading.watch = watch;
    reading.by_type.count = 0;

    const bool ran = read_counters(&reading, thorough, &busy_ns, &failed);
    const bool looked = watch->figures.state && (ran || may_wait) &&
                        look_at_figures(watch, with->interval->read_ns, &figures);
    const bool waits = looked && scope_has_cpu(with->scope, watch->known.who.cpu) &&
                       task_figures_show_a_wait(&watch->figures, &figures, &with->interval->slots);

    if (ran || waits)
        finish_share(watch, &reading.by_type, busy_ns, failed, looked ? &figures : NULL);
    /* It may have run since its clock was read, and then its figures belong to the next interval.
     */
    if (ran || waits ||
        (looked && memcmp(figures.values, watch->figures.values, sizeof figures.values) == 0))
        watch->figures = figures;
}
