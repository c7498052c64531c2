/* Perf events that the kernel hands on to all that the scope starts. They tell no threads apart,
 * but miss none either, and there may be any number of them. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "sampler/perf/group.h"
#include "sampler/providers/provider.h"

/* One counter, on every target. Without a counter it is the scope's clock. */
struct scope_total {
    const struct counter *counter;
    VECTOR(struct group) groups;
    bool running;
    bool incomplete; /* it lacks a target, or a thread was born while it was being opened */
};

struct scope_totals {
    struct provider provider;
    VECTOR(struct scope_total) totals;
    int cgroup_fd; /* while a cgroup is being opened on each CPU; else -1 */
    bool started;
};

typedef VECTOR(struct perf_target) target_list;

static struct scope_totals *totals_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct scope_totals, provider);
}

/* Beside the threads' own counters, which are opened too late for the short ones. */
static bool backs_up_threads(const struct provider_setup *with)
{
    return with->engine->kind == ENGINE_TASKS && with->scope->kind == SCOPE_COMMAND &&
           !with->scope->some_cpus;
}

static bool inherits(const struct provider_setup *with)
{
    return with->scope->kind != SCOPE_THREADS &&
           !(with->scope->kind == SCOPE_CGROUP && with->engine->cpus_allowed);
}

static enum count_rows offer(const struct provider *provider, const struct counter *counter,
                             bool split)
{
    const struct provider_setup *with = &provider->with;
    const bool software = counter_is_software(counter);

    if (!counter_follows_threads(counter) || with->scope->kind == SCOPE_SYSTEM ||
        counter->spec.label.shared || counter->spec.label.level)
        return ROWS_NONE;
    if (counter->events->config.probe && inherits(with))
        return ROWS_NONE;
    /* A second copy of anything else would compete with the first. */
    if (split)
        return backs_up_threads(with) && software &&
                       counter->events->config.type != PERF_TYPE_BREAKPOINT
                   ? ROWS_SCOPE
                   : ROWS_NONE;
    /* On some CPUs only, time elsewhere could not be told from multiplexing. */
    CPUSET_FOR_EACH (cpu, &with->hardware->online)
        if (!software && (with->scope->some_cpus || !counter_covers(counter, cpu)))
            return ROWS_NONE;
    return ROWS_SCOPE;
}

static bool add_targets(const struct provider_setup *with, pid_t pid, target_list *out)
{
    if (!with->scope->some_cpus)
        return VECTOR_PUSH(out, (struct perf_target){pid, .cpu = -1, .group_fd = -1});
    CPUSET_FOR_EACH (cpu, &with->scope->cpus)
        if (!VECTOR_PUSH(out, (struct perf_target){pid, cpu, .group_fd = -1}))
            return false;
    return true;
}

static bool list_targets(const struct scope_totals *totals, target_list *out)
{
    const struct provider_setup *with = &totals->provider.with;
    AUTO(vector_free) task_list tasks = {0};

    if (!totals->started && with->scope->kind == SCOPE_COMMAND)
        return add_targets(with, with->scope->ids[0], out);
    if (totals->cgroup_fd >= 0) {
        CPUSET_FOR_EACH (cpu, &with->hardware->online)
            if (scope_has_cpu(with->scope, cpu) &&
                !VECTOR_PUSH(out, (struct perf_target){totals->cgroup_fd, cpu, -1, .cgroup = true}))
                return false;
        return true;
    }

    bool ok = scope_list_tasks(with->scope, &tasks, IGNORE_ERROR);
    VECTOR_FOR_EACH (task, &tasks)
        ok &= add_targets(with, task->tid, out);
    return ok;
}

static void close_total(struct scope_total *total)
{
    VECTOR_FOR_EACH (group, &total->groups)
        group_close(group);
    VECTOR_FREE(&total->groups);
}

static void add_group(struct scope_total *total, struct group_setup setup,
                      const struct pmu_event *event)
{
    struct group group;
    int result = group_open(&group, setup, !event);

    if (result == 0 && event)
        result =
            setup.files->open < perf_files_budget(setup.files) ? group_add(&group, event) : -EMFILE;
    if (result == 0 && note_allocation(setup.files->notes, VECTOR_PUSH(&total->groups, group)))
        return;
    group_close(&group);
    total->incomplete |= result != -ESRCH;
    if (event && result != -ESRCH) {
        struct error err;

        access_explain(&setup.files->access, &event->config, setup.target, -result, &err);
        note_error(setup.files->notes, NOTE_UNWATCHED, "the totals of some events lack a part",
                   &err);
    }
}

static void open_total(struct scope_totals *totals, const struct counter *counter,
                       const target_list *targets)
{
    const struct provider_setup *with = &totals->provider.with;
    const bool at_exec = !totals->started && with->scope->kind == SCOPE_COMMAND;
    struct scope_total total = {counter, .running = at_exec &&
                                                    (!counter || counter->state == EVENT_ENABLED)};

    VECTOR_FOR_EACH (target, targets) {
        const struct group_setup setup = {with->files, *target, .from_exec = total.running,
                                          .inherit = with->scope->kind != SCOPE_THREADS &&
                                                     !target->cgroup};

        for (size_t i = 0; i < (counter ? counter->event_count : 1); i++)
            add_group(&total, setup, counter ? &counter->events[i] : NULL);
    }
    if (!note_allocation(with->notes, VECTOR_PUSH(&totals->totals, total)))
        close_total(&total);
}

static bool is_open(const struct scope_totals *totals, const struct counter *counter)
{
    return VECTOR_FIND(total, &totals->totals, total->counter == counter);
}

static bool same_targets(const target_list *a, const target_list *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->items[i].pid != b->items[i].pid)
            return false;
    return a->count == b->count;
}

/* Only a command that has yet to start is sure to be caught whole. */
static void open_missing(struct scope_totals *totals)
{
    const struct provider *provider = &totals->provider;
    const enum scope_kind kind = provider->with.scope->kind;
    const size_t first = totals->totals.count;
    AUTO(vector_free) target_list before = {0};
    AUTO(vector_free) target_list after = {0};

    if (!provider->counters.count && !provider->dormant.count && !backs_up_threads(&provider->with))
        return;
    totals->cgroup_fd =
        kind == SCOPE_CGROUP && provider->with.engine->cpus_allowed
            ? open(provider->with.scope->cgroup_directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
            : -1;

    bool sure = list_targets(totals, &before) && (kind != SCOPE_CGROUP || totals->cgroup_fd >= 0) &&
                !provider->with.scope->name_count && !(totals->started && kind == SCOPE_COMMAND);
    if (!totals->started && backs_up_threads(&provider->with))
        open_total(totals, NULL, &before);
    VECTOR_FOR_EACH (counter, &provider->counters)
        if (!is_open(totals, *counter))
            open_total(totals, *counter, &before);
    VECTOR_FOR_EACH (counter, &provider->dormant)
        if (!is_open(totals, *counter))
            open_total(totals, *counter, &before);
    sure = sure && list_targets(totals, &after) && same_targets(&before, &after);
    for (size_t i = first; i < totals->totals.count; i++)
        totals->totals.items[i].incomplete |= !sure;
    if (totals->cgroup_fd >= 0)
        close(totals->cgroup_fd);
}

static void set_running(struct scope_total *total, bool running)
{
    VECTOR_FOR_EACH (group, &total->groups)
        total->incomplete |= total->running != running && group_set_enabled(group, running) != 0;
    total->running = running;
}

static void stop(struct provider *provider, const counter_list *leaving)
{
    VECTOR_FOR_EACH (total, &totals_of(provider)->totals)
        if (counters_have(leaving, total->counter))
            set_running(total, false);
}

/* A cgroup's events go with the cgroup, and with their CPU. */
static bool lost_cgroup(const struct provider_setup *with)
{
    return with->scope->kind == SCOPE_CGROUP &&
           (with->interval->scope_remade || with->interval->hotplug);
}

static bool keep_or_close(const struct provider *provider, struct scope_total *total, bool lost)
{
    if (!lost && (!total->counter || counters_have(&provider->counters, total->counter) ||
                  counters_have(&provider->dormant, total->counter)))
        return true;
    close_total(total);
    return false;
}

static void start(struct provider *provider, bool changed)
{
    struct scope_totals *totals = totals_of(provider);
    const bool lost = lost_cgroup(&provider->with);

    if (!changed && !lost)
        return;
    VECTOR_KEEP(total, &totals->totals, keep_or_close(provider, total, lost));
    open_missing(totals);
    VECTOR_FOR_EACH (total, &totals->totals)
        set_running(total, !total->counter || total->counter->state == EVENT_ENABLED);
    totals->started = true;
}

struct total_reading {
    struct reading sum;
    bool failed;
};

/* Each core type's event is enabled all the time, and runs only on its own. */
static void deliver(void *context, const struct member *member, const struct reading *change)
{
    struct total_reading *reading = context;
    const struct counter *counter = member->event->counter;

    reading->failed |= !change;
    if (!change)
        return;
    reading->sum.value += change->value;
    reading->sum.running_ns += change->running_ns;
    if (member->event == counter->events)
        reading->sum.enabled_ns +=
            counter_is_software(counter) ? change->running_ns : change->enabled_ns;
}

static struct count read_total(struct scope_total *total, bool has_gap)
{
    struct total_reading reading = {0};
    uint64_t busy_ns = 0;

    VECTOR_FOR_EACH (group, &total->groups) {
        const uint64_t before_ns = group->times.running_ns;

        reading.failed |=
            group_read(group, &(struct reading_sink){deliver, &reading}) != GROUP_SOUND;
        busy_ns += MAX(group->times.running_ns, before_ns) - before_ns;
    }

    struct count count = total->counter ? count_scale(reading.sum) : count_exact(busy_ns, 0);
    if (reading.failed || total->incomplete || has_gap)
        count_mark_partial(&count, 0);
    return count;
}

static void read_all(struct provider *provider)
{
    struct interval *interval = provider->with.interval;
    const bool has_gap = interval->counters_shaken_off || lost_cgroup(&provider->with);

    VECTOR_FOR_EACH (total, &totals_of(provider)->totals) {
        struct counter_counts *counts = interval_counts(interval, total->counter);
        const struct count count = read_total(total, has_gap);

        if (!total->counter)
            interval->whole_busy = count;
        else if (counts)
            counts->whole = count;
    }
}

static void close_provider(struct provider *provider)
{
    VECTOR_FOR_EACH (total, &totals_of(provider)->totals)
        close_total(total);
    VECTOR_FREE(&totals_of(provider)->totals);
}

const struct provider_kind scope_totals_provider = {
    .source = SOURCE_PERF,
    .size = sizeof(struct scope_totals),
    .close = close_provider,
    .offer = offer,
    .stop = stop,
    .read = read_all,
    .start = start,
};
