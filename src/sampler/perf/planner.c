#include "sampler/perf/planner.h"

#include "countertop/base/hashmap.h"
#include "sampler/perf/group.h"

enum {
    LARGEST_GROUP = 512, /* a read of it must fit in 16 KiB */
    OPEN_BINS = 8,       /* older groups of a PMU count as full */
};

/* A planned group, and the stopped kernel group in which new members are tried out. */
struct bin {
    struct planned_group planned;
    struct group trial;
    bool on_trial;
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

static size_t hardware_count(const struct pmu_event *const *events, size_t count)
{
    size_t hardware = 0;

    for (size_t i = 0; i < count; i++)
        hardware += events[i]->pmu->role != PMU_SOFTWARE;
    return hardware;
}

static bool has_room(const struct planned_group *group, const struct pmu_event *const *events,
                     size_t count)
{
    const size_t hardware =
        hardware_count(group->events.items, group->events.count) + hardware_count(events, count);

    return group->events.count + count <= LARGEST_GROUP &&
           (!group->pmu->capacity || hardware <= group->pmu->capacity);
}

/* The kernel refuses the member with which a group could never be scheduled. */
static bool passes_trial(struct bin *bin, const struct pmu_event *const *events, size_t count)
{
    const size_t before = bin->trial.members.count;

    for (size_t i = 0; bin->on_trial && i < count; i++) {
        if (group_add(&bin->trial, events[i]) == 0)
            continue;
        while (bin->trial.members.count > before)
            group_close_member(&bin->trial, bin->trial.members.count - 1);
        return false;
    }
    return true;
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
    if (!passes_trial(bin, events, count))
        return false;
    record(packer, bin, events, count);
    return true;
}

static void end_trial(struct bin *bin)
{
    if (bin->on_trial)
        group_close(&bin->trial);
    bin->on_trial = false;
}

/* One event alone always gets its bin; whatever is wrong with it shows when it is opened for real.
 */
static bool new_bin(struct packer *packer, struct pmu_unit *pmu,
                    const struct pmu_event *const *events, size_t count, bool sealed)
{
    const struct perf_config *first = &events[0]->config;
    struct bin bin = {
        .planned = {.pmu = pmu, .sealed = sealed || first->pinned || first->exclusive}};
    struct group_setup setup = {.files = packer->input.files};

    if (pmu->role != PMU_SOFTWARE &&
        hardware_trial_target(packer->input.hardware, packer->input.scope, pmu,
                              packer->input.on_cpus, &setup.target))
        bin.on_trial = group_open(&bin.trial, setup, !events[0]->leads) == 0;

    const bool fits =
        (events[0]->counter->spec.must_lead || has_room(&bin.planned, events, count)) &&
        passes_trial(&bin, events, count);
    bin.planned.sealed |= !fits;
    if (bin.planned.sealed)
        end_trial(&bin);
    if (!fits && count > 1)
        return false;
    if (note_allocation(packer->notes, VECTOR_PUSH(&packer->bins, bin)))
        record(packer, &packer->bins.items[packer->bins.count - 1], events, count);
    else
        end_trial(&bin);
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
             "the group of %s needs more counters than %s has, so it is split",
             first->spec.label.name, pmu->name);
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

bool planned_group_has(const struct planned_group *group, const struct pmu_event *event)
{
    VECTOR_FOR_EACH (member, &group->events)
        if (*member == event)
            return true;
    return false;
}

static bool is_part_of(const struct planned_group *group, const struct planned_group *old)
{
    const struct pmu_event *leader = old->events.items[0];

    if (group->pmu != old->pmu || (leader->leads && leader != group->events.items[0]))
        return false;
    VECTOR_FOR_EACH (event, &group->events)
        if (!planned_group_has(old, *event))
            return false;
    return true;
}

/* Each old serial goes to one heir at most, so that a split group is really split. */
static uint64_t inherit_serial(const struct planned_group *group, struct plan *old)
{
    VECTOR_FOR_EACH (candidate, &old->groups) {
        const uint64_t serial = candidate->serial;

        if (serial && is_part_of(group, candidate)) {
            candidate->serial = 0;
            return serial;
        }
    }
    return ++old->last_serial;
}

static void free_groups(struct plan *plan)
{
    VECTOR_FOR_EACH (group, &plan->groups)
        VECTOR_FREE(&group->events);
    plan->groups.count = 0;
}

static void enter_on_pmus(const struct plan *plan, int change)
{
    VECTOR_FOR_EACH (group, &plan->groups)
        if (!group->events.items[0]->refused)
            group->pmu->group_count += change;
}

static void adopt_bins(struct packer *packer, struct plan *plan)
{
    VECTOR_FOR_EACH (bin, &packer->bins) {
        end_trial(bin);
        if (bin->planned.events.count)
            bin->planned.serial = inherit_serial(&bin->planned, plan);
    }
    free_groups(plan);
    VECTOR_FOR_EACH (bin, &packer->bins)
        if (!bin->planned.events.count ||
            !note_allocation(packer->notes, VECTOR_PUSH(&plan->groups, bin->planned)))
            VECTOR_FREE(&bin->planned.events);
    enter_on_pmus(plan, +1);
    plan->version++;
}

void plan_update(struct plan *plan, const struct plan_input *input)
{
    struct packer packer = {
        .input = *input,
        .notes = input->files->notes,
        .placed = HASHMAP_OF(const struct pmu_event *, size_t),
    };

    enter_on_pmus(plan, -1);
    place_user_groups(&packer, false);
    place_user_groups(&packer, true);
    keep_software_groups(&packer, plan);
    place_ratios(&packer);
    place_the_rest(&packer);
    adopt_bins(&packer, plan);

    VECTOR_FREE(&packer.bins);
    VECTOR_FREE(&packer.unit);
    hashmap_free(&packer.placed);
}

void plan_drop(struct plan *plan, const counter_list *counters)
{
    enter_on_pmus(plan, -1);
    VECTOR_FOR_EACH (group, &plan->groups) {
        VECTOR_KEEP(event, &group->events, !counters_have(counters, (*event)->counter));
        if (!group->events.count)
            VECTOR_FREE(&group->events);
    }
    VECTOR_KEEP(group, &plan->groups, group->events.count);
    enter_on_pmus(plan, +1);
}

void plan_release(struct plan *plan)
{
    free_groups(plan);
    VECTOR_FREE(&plan->groups);
}

const struct planned_group *plan_find(const struct plan *plan, uint64_t serial)
{
    VECTOR_FOR_EACH (group, &plan->groups)
        if (group->serial == serial)
            return group;
    return NULL;
}

size_t plan_descriptors(const struct plan *plan, int cpu)
{
    size_t count = 0;

    VECTOR_FOR_EACH (group, &plan->groups)
        if (cpu < 0 || pmu_unit_covers(group->pmu, cpu))
            count += group->events.count + !group->events.items[0]->leads;
    return count;
}

static const char *explain_starvation(const struct pmu_unit *pmu, const struct access *access,
                                      const char **remedy)
{
    /* Several uncore drivers accept a group of any size. */
    if (pmu->role == PMU_SHARED) {
        *remedy = "count fewer of its events at once";
        return "an uncore PMU has too few counters free";
    }
    if (access->nmi_watchdog) {
        *remedy = "sysctl kernel.nmi_watchdog=0 frees it";
        return "the NMI watchdog holds a counter";
    }
    *remedy = "end that program to free them";
    return "another user pins counters";
}

bool plan_learn_starved(const struct planned_group *group, struct perf_files *files)
{
    const size_t size = hardware_count(group->events.items, group->events.count);
    const struct counter *first = group->events.items[0]->counter;
    /* Apart, the members of these would count nothing, or something else. */
    const bool inseparable =
        first->spec.must_lead || (group->pmu->role == PMU_SHARED && first->spec.group);
    const char *remedy;
    const char *cause = explain_starvation(group->pmu, &files->access, &remedy);

    if (size == 1 || inseparable) {
        note(files->notes, NOTE_STARVED, "%s, so %s is never scheduled; %s", cause,
             first->spec.label.name, remedy);
        return false;
    }
    if (group->pmu->capacity && size > group->pmu->capacity)
        return false;
    group->pmu->capacity = size - 1;
    note(files->notes, NOTE_STARVED, "%s, so a group of %zu never ran and was split; %s", cause,
         size, remedy);
    return true;
}
