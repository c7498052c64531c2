#include "sampler/perf/planner.h"

#include "countertop/base/hashmap.h"
#include "sampler/perf/fitting.h"
#include "sampler/perf/turns.h"

enum {
    LARGEST_GROUP = 512, /* a read of it must fit in 16 KiB */
    OPEN_BINS = 8,       /* older groups of a PMU count as full */
};

struct bin {
    struct planned_group planned;
    struct fitting fitting; /* in which new members are tried out */
};

struct packer {
    struct plan_input input;
    struct notes *notes;
    VECTOR(struct bin) bins;
    struct hashmap placed; /* event -> the index of its bin */
    pmu_event_list unit;   /* events that want to stay together */
};

static bool is_placed(const struct packer *packer, const struct pmu_event *event)
{
    return hashmap_get(&packer->placed, (const void *)&event);
}

static bool has_room(const struct planned_group *group, const struct pmu_event *const *events,
                     size_t count)
{
    const size_t hardware =
        hardware_count(group->events.items, group->events.count) + hardware_count(events, count);

    return group->events.count + count <= LARGEST_GROUP &&
           (!group->pmu->capacity || hardware <= group->pmu->capacity);
}

static void record(struct packer *packer, struct bin *bin, const struct pmu_event *const *events,
                   size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t *index = hashmap_put(&packer->placed, (const void *)&events[i], NULL);

        if (note_allocation(packer->notes, index && VECTOR_PUSH(&bin->planned.events, events[i])))
            *index = (size_t)(bin - packer->bins.items);
    }
}

static bool must_come_first(const struct pmu_event *event)
{
    return event->leads &&
           (event->pmu->role != PMU_SHARED || event->config.pinned || event->config.exclusive);
}

static bool try_bin(struct packer *packer, struct bin *bin, const struct pmu_event *const *events,
                    size_t count)
{
    const struct planned_group *planned = &bin->planned;

    if (planned->sealed || planned->pmu != events[0]->pmu || !has_room(planned, events, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (events[i]->config.pinned || events[i]->config.exclusive ||
            events[i]->counter->spec.must_lead ||
            (events[i]->leads && !planned->events.items[0]->leads))
            return false;
    if (!fitting_add(&bin->fitting, events, count))
        return false;
    record(packer, bin, events, count);
    return true;
}

/* One event alone always gets its bin; whatever is wrong with it shows when it is opened for real.
 */
static bool new_bin(struct packer *packer, struct pmu_unit *pmu,
                    const struct pmu_event *const *events, size_t count, bool sealed)
{
    const struct perf_config *first = &events[0]->config;
    struct bin bin = {
        .planned = {.pmu = pmu, .sealed = sealed || first->pinned || first->exclusive}};

    fitting_open(&bin.fitting, &packer->input, pmu, events[0]);

    const bool fits =
        (events[0]->counter->spec.must_lead || has_room(&bin.planned, events, count)) &&
        fitting_add(&bin.fitting, events, count);
    bin.planned.sealed |= !fits;
    if (bin.planned.sealed)
        fitting_close(&bin.fitting);
    if (!fits && count > 1)
        return false;
    if (note_allocation(packer->notes, VECTOR_PUSH(&packer->bins, bin)))
        record(packer, &packer->bins.items[packer->bins.count - 1], events, count);
    else
        fitting_close(&bin.fitting);
    return true;
}

/* First fit. False if the events, which share a PMU, fit in no group together. */
static bool place(struct packer *packer, const struct pmu_event *const *events, size_t count)
{
    size_t left = 0;

    VECTOR_FOR_EACH (bin, &packer->bins)
        left += bin->planned.pmu == events[0]->pmu;
    VECTOR_FOR_EACH (bin, &packer->bins)
        if (bin->planned.pmu == events[0]->pmu && left-- <= OPEN_BINS &&
            try_bin(packer, bin, events, count))
            return true;
    return new_bin(packer, events[0]->pmu, events, count, false);
}

static const struct pmu_event *event_on(const struct counter *counter, const struct pmu_unit *pmu)
{
    const struct pmu_event *event = counter_event_on(counter, pmu);

    return event && !event->refused ? event : NULL;
}

static void add_to_unit(struct packer *packer, const struct pmu_event *event)
{
    note_allocation(packer->notes, VECTOR_PUSH(&packer->unit, event));
}

/* A software member follows its group onto each core type, but is never twice on one CPU. */
static bool may_follow(const struct packer *packer, const struct pmu_event *event,
                       const struct pmu_unit *pmu)
{
    const size_t *index = hashmap_get(&packer->placed, (const void *)&event);

    if (pmu->role != PMU_CORE || !index || *index >= packer->bins.count)
        return pmu->role == PMU_CORE;

    const struct pmu_unit *other = packer->bins.items[*index].planned.pmu;
    struct cpuset both = pmu->cpus;

    cpuset_intersect(&both, &other->cpus);
    return !pmu->everywhere && !other->everywhere && !cpuset_count(&both);
}

static void place_user_group_on(struct packer *packer, const struct counter *first,
                                struct pmu_unit *pmu)
{
    packer->unit.count = 0;
    VECTOR_FOR_EACH (item, packer->input.counters) {
        const struct counter *counter = *item;
        const struct pmu_event *event = event_on(counter, pmu);

        if (counter->spec.group != first->spec.group)
            continue;
        if (event ? !is_placed(packer, event)
                  : counter_is_software(counter) && may_follow(packer, counter->events, pmu))
            add_to_unit(packer, event ? event : counter->events);
    }
    if (!packer->unit.count || new_bin(packer, pmu, packer->unit.items, packer->unit.count, true))
        return;

    VECTOR_FOR_EACH (event, &packer->unit)
        if ((*event)->pmu == pmu)
            place(packer, event, 1);
    if (!first->spec.weak_group && !pmu->capacity)
        note(packer->notes, NOTE_GROUP,
             "the group of %s needs more counters than %s has%s, so it is split",
             first->spec.label.name, pmu->name, holders_count(&pmu->holders) ? " free" : "");
}

static void place_user_groups(struct packer *packer, bool software)
{
    VECTOR_FOR_EACH (item, packer->input.counters) {
        const struct counter *counter = *item;

        if (!counter->spec.group || counter_is_software(counter) != software)
            continue;
        for (size_t i = 0; i < counter->event_count; i++)
            if (!is_placed(packer, &counter->events[i]))
                place_user_group_on(packer, counter, counter->events[i].pmu);
    }
}

/* Inputs that another ratio has placed stay where they are, and the rest try to join them. */
static void place_inputs_on(struct packer *packer, const struct metric_spec *metric,
                            const struct pmu_unit *pmu)
{
    struct bin *home = NULL;

    packer->unit.count = 0;
    for (size_t i = 0; i < metric->input_count; i++) {
        const struct counter *counter = counters_find(packer->input.counters, metric->inputs[i]);
        const struct pmu_event *event = counter ? event_on(counter, pmu) : NULL;
        const size_t *index = event ? hashmap_get(&packer->placed, (const void *)&event) : NULL;

        if (index)
            home = &packer->bins.items[*index];
        else if (event && !must_come_first(event))
            add_to_unit(packer, event);
    }
    if (packer->unit.count &&
        !(home && try_bin(packer, home, packer->unit.items, packer->unit.count)))
        place(packer, packer->unit.items, packer->unit.count);
}

static void place_ratios(struct packer *packer)
{
    VECTOR_FOR_EACH (metric, packer->input.metrics)
        VECTOR_FOR_EACH (pmu, &packer->input.hardware->pmus)
            if ((*pmu)->role != PMU_SOFTWARE)
                place_inputs_on(packer, &metric->spec, *pmu);
}

/* Software events cost no counters, so they stay as they are grouped and are never interrupted. */
static void keep_software_groups(struct packer *packer, const struct plan *old)
{
    VECTOR_FOR_EACH (group, &old->groups) {
        if (group->pmu->role != PMU_SOFTWARE)
            continue;
        packer->unit.count = 0;
        VECTOR_FOR_EACH (event, &group->events)
            if (!is_placed(packer, *event))
                add_to_unit(packer, *event);
        if (packer->unit.count)
            new_bin(packer, group->pmu, packer->unit.items, packer->unit.count, true);
    }
}

static void place_the_rest(struct packer *packer)
{
    VECTOR_FOR_EACH (counter, packer->input.counters) {
        for (size_t i = 0; i < (*counter)->event_count; i++) {
            const struct pmu_event *event = &(*counter)->events[i];

            if (event->refused)
                new_bin(packer, event->pmu, &event, 1, true);
            else if (!is_placed(packer, event))
                place(packer, &event, 1);
        }
    }
}

static planned_group_list empty_bins(struct packer *packer)
{
    planned_group_list groups = {0};

    VECTOR_FOR_EACH (bin, &packer->bins) {
        fitting_close(&bin->fitting);
        if (!bin->planned.events.count ||
            !note_allocation(packer->notes, VECTOR_PUSH(&groups, bin->planned)))
            VECTOR_FREE(&bin->planned.events);
    }
    return groups;
}

void plan_update(struct plan *plan, const struct plan_input *input)
{
    struct packer packer = {
        .input = *input,
        .notes = input->files->notes,
        .placed = HASHMAP_OF(const struct pmu_event *, size_t),
    };

    place_user_groups(&packer, false);
    place_user_groups(&packer, true);
    keep_software_groups(&packer, plan);
    place_ratios(&packer);
    place_the_rest(&packer);

    planned_group_list groups = empty_bins(&packer);
    turns_arrange(&groups, input);
    plan_replace(plan, groups);

    VECTOR_FREE(&packer.bins);
    VECTOR_FREE(&packer.unit);
    hashmap_free(&packer.placed);
}
