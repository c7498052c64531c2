#include "sampler/plan/placement.h"

#include "sampler/perf/admission.h"

enum {
    MAX_PROVIDERS = 12
};

/* Where two would fill the same rows, the later one does. The CPUs' groups are in each list, since
 * they also watch for hotplug. */
static const struct provider_kind *const engine_providers[ENGINE_KIND_COUNT][MAX_PROVIDERS] = {
    [ENGINE_BPF] = {&cpu_groups_provider, &bpf_provider, &syscalls_provider, &scope_watch_provider,
                    &scope_totals_provider, &holdups_provider},
    [ENGINE_TASKS] = {&cpu_groups_provider, &cpu_ticks_provider, &thread_groups_provider,
                      &thread_figures_provider, &scope_watch_provider, &scope_totals_provider,
                      &holdups_provider},
    [ENGINE_PROC] = {&cpu_groups_provider, &cpu_ticks_provider, &proc_provider,
                     &scope_watch_provider, &holdups_provider},
    [ENGINE_NONE] = {&cpu_groups_provider, &cpu_ticks_provider, &holdups_provider},
};

bool placement_open(struct placement *placement, const struct provider_setup *with)
{
    const struct provider_kind *const *kinds = engine_providers[with->engine->kind];

    placement->with = *with;
    placement->with.slots = &placement->slots;
    for (size_t i = 0; i < MAX_PROVIDERS && kinds[i]; i++) {
        struct provider *provider = calloc(1, kinds[i]->size);

        if (!provider || !VECTOR_PUSH(&placement->providers, provider)) {
            free(provider);
            return false;
        }
        *provider = (struct provider){kinds[i], placement->with, .due_ns = UINT64_MAX};
        if (kinds[i]->open && !kinds[i]->open(provider))
            return false;
    }
    return true;
}

void placement_close(struct placement *placement)
{
    VECTOR_FOR_EACH (provider, &placement->providers) {
        if ((*provider)->kind->close)
            (*provider)->kind->close(*provider);
        VECTOR_FREE(&(*provider)->counters);
        VECTOR_FREE(&(*provider)->dormant);
        free(*provider);
    }
    VECTOR_FREE(&placement->providers);
}

struct assignment {
    uint32_t providers; /* a bit for each */
    enum count_rows rows;
    bool on_cpus;
    enum count_source source;
};

static struct assignment assign(const struct placement *placement, const struct counter *counter,
                                bool split)
{
    struct assignment assignment = {0};

    for (size_t i = placement->providers.count; counter_is_countable(counter) && i--;) {
        const struct provider *provider = placement->providers.items[i];
        const enum count_rows rows =
            provider->kind->offer ? provider->kind->offer(provider, counter, split) : ROWS_NONE;

        if (rows && !(rows & assignment.rows)) {
            assignment.providers |= 1U << i;
            assignment.rows |= rows;
            assignment.on_cpus |= provider->kind->opens_on_cpus;
            assignment.source = provider->kind->source;
        }
    }
    return assignment;
}

static struct assignment assignment_of(const struct placement *placement,
                                       const struct counter *counter)
{
    return assign(placement, counter, slots_find(&placement->slots, counter) != NOT_SPLIT);
}

static void admit_figure(const struct placement *placement, struct counter *counter)
{
    if (counter->state != EVENT_ENABLED ||
        assign(placement, counter, placement_may_split(placement, counter)).rows)
        return;
    counter->state = EVENT_UNSUPPORTED;
    if (placement->with.engine->kind == ENGINE_BPF) {
        error_fail(&counter->why, "this kernel keeps no account of waits");
        error_remedy(&counter->why, "it needs CONFIG_SCHED_INFO and CONFIG_FAIR_GROUP_SCHED");
    } else {
        error_fail(&counter->why, "without an engine the scheduler's accounts are not read");
        error_remedy(&counter->why, "choose another engine");
    }
}

void placement_admit(const struct placement *placement, struct counter *counter,
                     const struct counter *leader)
{
    const struct provider_setup *with = &placement->with;
    const bool without_perf = with->engine->kind == ENGINE_PROC;

    if (counter->spec.label.figure) {
        admit_figure(placement, counter);
        return;
    }
    if (counter->state != EVENT_ENABLED ||
        (without_perf && placement_may_split(placement, counter)))
        return;
    admission_try(
        &(struct admission){with->hardware, with->scope, with->files, with->engine->on_cpus},
        counter, leader);
    if (counter->state == EVENT_DENIED && counter->figure && with->engine->kind == ENGINE_TASKS) {
        counter->state = EVENT_ENABLED;
        counter->events->refused = false;
    }
    if (without_perf && counter->perf_works) {
        counter->state = EVENT_UNSUPPORTED;
        error_fail(&counter->why, "/proc has no such figure");
        error_remedy(&counter->why, "count a scope that perf is open to, with another engine");
    }
}

bool placement_may_split(const struct placement *placement, const struct counter *counter)
{
    return !counter->spec.label.shared && !counter->spec.label.level &&
           counter->figure != FIGURE_THROTTLED_TIME &&
           assign(placement, counter, true).rows & ROWS_THREADS;
}

void placement_split(struct placement *placement, const counter_list *counters)
{
    struct slots *slots = &placement->slots;

    VECTOR_FOR_EACH (counter, counters) {
        if (slots_find(slots, *counter) != NOT_SPLIT || !placement_may_split(placement, *counter))
            continue;
        if (slots_find(slots, NULL) == NOT_SPLIT)
            slots_free_oldest(slots, counters);
        slots_give(slots, *counter);
    }
}

static void note_refused_events(const counter_list *counters, struct notes *notes)
{
    note_clear(notes, NOTE_PARTLY);
    VECTOR_FOR_EACH (item, counters) {
        const struct counter *counter = *item;

        for (size_t i = 0; counter_is_countable(counter) && i < counter->event_count; i++)
            if (counter->events[i].refused)
                note(notes, NOTE_PARTLY, "%s lacks the part of %s: %s", counter->spec.label.name,
                     counter->events[i].pmu->name, counter->why.cause);
    }
}

static void note_moot_modifiers(struct notes *notes, const counter_list *counters)
{
    AUTO(buffer_free) struct buffer line = {0};

    VECTOR_FOR_EACH (counter, counters)
        event_tell_moot_modifiers(&(*counter)->spec, USE_COUNTED, &line);
    note_clear(notes, NOTE_MODIFIERS);
    if (line.length)
        note(notes, NOTE_MODIFIERS, "%s", line.data);
}

static void note_unsplit(const struct placement *placement, const counter_list *counters)
{
    const struct scope *scope = placement->with.scope;
    struct notes *notes = placement->with.notes;
    enum count_rows crowded_rows = ROWS_NONE;
    size_t crowded_out = 0;
    bool on_cpus_only = false;
    bool shared = false;

    VECTOR_FOR_EACH (item, counters) {
        const struct counter *counter = *item;

        if (!counter_is_countable(counter) || slots_find(&placement->slots, counter) != NOT_SPLIT)
            continue;
        if (counter->spec.label.shared) {
            shared = true;
        } else if (placement_may_split(placement, counter)) {
            crowded_out++;
            crowded_rows |= assignment_of(placement, counter).rows;
        } else if (!counter->spec.label.figure && !counter_is_software(counter)) {
            on_cpus_only |=
                placement->with.engine->kind == ENGINE_TASKS && placement->with.engine->on_cpus;
        }
    }

    note_clear(notes, NOTE_NOT_SPLIT);
    note_clear(notes, NOTE_SHARED);
    if (crowded_out)
        note(notes, NOTE_NOT_SPLIT,
             "%d events at a time are split by thread; %zu more %s until one is selected or sorted "
             "by",
             MAX_SPLIT_EVENTS, crowded_out,
             crowded_rows & ROWS_CPUS    ? "count by CPU only"
             : crowded_rows & ROWS_SCOPE ? "have only a total"
                                         : "cannot be counted for this scope");
    else if (on_cpus_only)
        note(
            notes, NOTE_NOT_SPLIT,
            "hardware events count by CPU only; with -p, -t, -G or a command they count by thread");
    if (shared && (scope->kind != SCOPE_SYSTEM || scope->some_cpus))
        note(notes, NOTE_SHARED, "uncore events count whole sockets, not only this scope");
}

static void hand_over(const struct placement *placement, size_t index, const counter_list *counters)
{
    struct provider *provider = placement->providers.items[index];
    AUTO(vector_free) counter_list leaving = provider->counters;

    provider->counters = (counter_list){0};
    provider->dormant.count = 0;
    VECTOR_FOR_EACH (counter, counters) {
        counter_list *list =
            (*counter)->state == EVENT_ENABLED ? &provider->counters : &provider->dormant;

        if (assignment_of(placement, *counter).providers >> index & 1)
            note_allocation(placement->with.notes, VECTOR_PUSH(list, *counter));
    }
    VECTOR_KEEP(counter, &leaving,
                !counters_have(&provider->counters, *counter) ||
                    slots_find(&placement->slots, *counter) !=
                        slots_find(&placement->with.interval->slots, *counter));
    if (leaving.count && provider->kind->stop)
        provider->kind->stop(provider, &leaving);
}

void placement_update(struct placement *placement, const counter_list *counters)
{
    slots_keep(&placement->slots, counters);
    for (int urgent = true; urgent >= false; urgent--)
        VECTOR_FOR_EACH (counter, counters)
            if ((*counter)->spec.split_first >= urgent && placement_may_split(placement, *counter))
                slots_give(&placement->slots, *counter);
    VECTOR_FOR_EACH (counter, counters)
        (*counter)->source = assignment_of(placement, *counter).source;
    for (size_t i = 0; i < placement->providers.count; i++)
        hand_over(placement, i, counters);
    note_refused_events(counters, placement->with.notes);
    note_unsplit(placement, counters);
    note_moot_modifiers(placement->with.notes, counters);
}

void placement_begin_interval(const struct placement *placement, const counter_list *counters)
{
    const struct provider_setup *with = &placement->with;
    bool ok = interval_begin(with->interval, with->hardware, slots_width(&placement->slots));

    VECTOR_FOR_EACH (counter, counters) {
        if (!ok || (*counter)->state != EVENT_ENABLED)
            continue;

        const struct assignment assignment = assignment_of(placement, *counter);
        const struct counter_counts counts = {
            assignment.rows, .needs_opening = assignment.on_cpus && !(*counter)->spec.label.shared};
        ok =
            interval_add(with->interval, *counter, slots_find(&placement->slots, *counter), counts);
    }
    note_allocation(with->notes, ok);
}
