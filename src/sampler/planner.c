#include "sampler/planner.h"

#include "countertop/base/hashmap.h"
#include "sampler/group.h"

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
    struct rig *rig;
    const struct roster *roster;
    enum plan_side side;
    VECTOR(struct bin) bins;
    struct hashmap placed; /* lane -> the index of its bin */
    lane_list unit;        /* lanes that want to stay together */
};

static bool is_wanted(const struct packer *packer, const struct counter *counter)
{
    return counter->state == EVENT_ENABLED &&
           (packer->side == PLAN_FOR_CPUS ? counter->on_cpus : counter->on_threads);
}

static bool is_placed(const struct packer *packer, const struct lane *lane)
{
    return hashmap_get(&packer->placed, (const void *)&lane);
}

static size_t hardware_count(const struct lane *const *lanes, size_t count)
{
    size_t hardware = 0;

    for (size_t i = 0; i < count; i++)
        hardware += lanes[i]->pmu->role != PMU_SOFTWARE;
    return hardware;
}

static bool has_room(const struct planned_group *group, const struct lane *const *lanes,
                     size_t count)
{
    const size_t hardware =
        hardware_count(group->lanes.items, group->lanes.count) + hardware_count(lanes, count);

    return group->lanes.count + count <= LARGEST_GROUP &&
           (!group->pmu->capacity || hardware <= group->pmu->capacity);
}

/* The kernel refuses the member with which a group could never be scheduled. */
static bool passes_trial(struct packer *packer, struct bin *bin, const struct lane *const *lanes,
                         size_t count)
{
    const size_t before = bin->trial.members.count;

    for (size_t i = 0; bin->on_trial && i < count; i++) {
        if (group_add(&bin->trial, packer->rig, lanes[i]) == 0)
            continue;
        while (bin->trial.members.count > before)
            group_close_member(&bin->trial, packer->rig, bin->trial.members.count - 1);
        return false;
    }
    return true;
}

static void record(struct packer *packer, struct bin *bin, const struct lane *const *lanes,
                   size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t *index = hashmap_put(&packer->placed, (const void *)&lanes[i], NULL);

        if (rig_allocated(packer->rig, index && VECTOR_PUSH(&bin->planned.lanes, lanes[i])))
            *index = (size_t)(bin - packer->bins.items);
    }
}

static bool must_come_first(const struct lane *lane)
{
    return lane->leads &&
           (lane->pmu->role != PMU_SHARED || lane->config.pinned || lane->config.exclusive);
}

static bool try_bin(struct packer *packer, struct bin *bin, const struct lane *const *lanes,
                    size_t count)
{
    const struct planned_group *planned = &bin->planned;

    if (planned->sealed || planned->pmu != lanes[0]->pmu || !has_room(planned, lanes, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (lanes[i]->config.pinned || lanes[i]->config.exclusive ||
            lanes[i]->counter->spec.must_lead ||
            (lanes[i]->leads && !planned->lanes.items[0]->leads))
            return false;
    if (!passes_trial(packer, bin, lanes, count))
        return false;
    record(packer, bin, lanes, count);
    return true;
}

static void end_trial(struct packer *packer, struct bin *bin)
{
    if (bin->on_trial)
        group_close(&bin->trial, packer->rig);
    bin->on_trial = false;
}

/* One lane alone always gets its bin; whatever is wrong with it shows when it is opened for real.
 */
static bool new_bin(struct packer *packer, struct pmu_unit *pmu, const struct lane *const *lanes,
                    size_t count, bool sealed)
{
    const struct perf_config *first = &lanes[0]->config;
    struct bin bin = {
        .planned = {.pmu = pmu, .sealed = sealed || first->pinned || first->exclusive}};
    struct group_setup setup = {0};

    if (pmu->role != PMU_SOFTWARE &&
        rig_trial_target(packer->rig, pmu, packer->side == PLAN_FOR_CPUS, &setup.target))
        bin.on_trial = group_open(&bin.trial, packer->rig, setup, !lanes[0]->leads) == 0;

    const bool fits = (lanes[0]->counter->spec.must_lead || has_room(&bin.planned, lanes, count)) &&
                      passes_trial(packer, &bin, lanes, count);
    bin.planned.sealed |= !fits;
    if (bin.planned.sealed)
        end_trial(packer, &bin);
    if (!fits && count > 1)
        return false;
    if (rig_allocated(packer->rig, VECTOR_PUSH(&packer->bins, bin)))
        record(packer, &packer->bins.items[packer->bins.count - 1], lanes, count);
    else
        end_trial(packer, &bin);
    return true;
}

/* First fit. False if the lanes, which share a PMU, fit in no group together. */
static bool place(struct packer *packer, const struct lane *const *lanes, size_t count)
{
    size_t left = 0;

    VECTOR_FOR_EACH (bin, &packer->bins)
        left += bin->planned.pmu == lanes[0]->pmu;
    VECTOR_FOR_EACH (bin, &packer->bins)
        if (bin->planned.pmu == lanes[0]->pmu && left-- <= OPEN_BINS &&
            try_bin(packer, bin, lanes, count))
            return true;
    return new_bin(packer, lanes[0]->pmu, lanes, count, false);
}

static const struct lane *lane_on(const struct counter *counter, const struct pmu_unit *pmu)
{
    const struct lane *lane = counter_lane_on(counter, pmu);

    return lane && !lane->refused ? lane : NULL;
}

static void add_to_unit(struct packer *packer, const struct lane *lane)
{
    rig_allocated(packer->rig, VECTOR_PUSH(&packer->unit, lane));
}

/* A software member follows its group onto each core type, but is never twice on one CPU. */
static bool may_follow(const struct packer *packer, const struct lane *lane,
                       const struct pmu_unit *pmu)
{
    const size_t *index = hashmap_get(&packer->placed, (const void *)&lane);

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
    VECTOR_FOR_EACH (item, &packer->roster->counters) {
        const struct counter *counter = *item;
        const struct lane *lane = lane_on(counter, pmu);

        if (counter->spec.group != first->spec.group || !is_wanted(packer, counter))
            continue;
        if (lane ? !is_placed(packer, lane)
                 : counter_is_software(counter) && may_follow(packer, counter->lanes, pmu))
            add_to_unit(packer, lane ? lane : counter->lanes);
    }
    if (!packer->unit.count || new_bin(packer, pmu, packer->unit.items, packer->unit.count, true))
        return;

    VECTOR_FOR_EACH (lane, &packer->unit)
        if ((*lane)->pmu == pmu)
            place(packer, lane, 1);
    if (!first->spec.weak_group && !pmu->capacity)
        note(&packer->rig->notes, NOTE_GROUP,
             "the group of %s needs more counters than %s has, so it is split",
             first->spec.label.name, pmu->name);
}

static void place_user_groups(struct packer *packer, bool software)
{
    VECTOR_FOR_EACH (item, &packer->roster->counters) {
        const struct counter *counter = *item;

        if (!counter->spec.group || !is_wanted(packer, counter) ||
            counter_is_software(counter) != software)
            continue;
        for (size_t i = 0; i < counter->lane_count; i++)
            if (!is_placed(packer, &counter->lanes[i]))
                place_user_group_on(packer, counter, counter->lanes[i].pmu);
    }
}

/* Inputs that another ratio has placed stay where they are, and the rest try to join them. */
static void place_inputs_on(struct packer *packer, const struct metric_spec *metric,
                            const struct pmu_unit *pmu)
{
    struct bin *home = NULL;

    packer->unit.count = 0;
    for (size_t i = 0; i < metric->input_count; i++) {
        const struct counter *counter = roster_find(packer->roster, metric->inputs[i]);
        const struct lane *lane =
            counter && is_wanted(packer, counter) ? lane_on(counter, pmu) : NULL;
        const size_t *index = lane ? hashmap_get(&packer->placed, (const void *)&lane) : NULL;

        if (index)
            home = &packer->bins.items[*index];
        else if (lane && !must_come_first(lane))
            add_to_unit(packer, lane);
    }
    if (packer->unit.count &&
        !(home && try_bin(packer, home, packer->unit.items, packer->unit.count)))
        place(packer, packer->unit.items, packer->unit.count);
}

static void place_ratios(struct packer *packer)
{
    VECTOR_FOR_EACH (metric, &packer->roster->metrics)
        VECTOR_FOR_EACH (pmu, &packer->rig->pmus)
            if ((*pmu)->role != PMU_SOFTWARE)
                place_inputs_on(packer, &metric->spec, *pmu);
}

static bool still_runs(const struct packer *packer, const struct lane *lane)
{
    return is_wanted(packer, lane->counter) && !lane->counter->restart;
}

/* Software events cost no counters, so they stay as they are grouped and are never interrupted. */
static void keep_software_groups(struct packer *packer, const struct plan *old)
{
    VECTOR_FOR_EACH (group, &old->groups) {
        if (group->pmu->role != PMU_SOFTWARE)
            continue;
        packer->unit.count = 0;
        VECTOR_FOR_EACH (lane, &group->lanes)
            if (still_runs(packer, *lane) && !is_placed(packer, *lane))
                add_to_unit(packer, *lane);
        if (packer->unit.count)
            new_bin(packer, group->pmu, packer->unit.items, packer->unit.count, true);
    }
}

static void place_the_rest(struct packer *packer)
{
    VECTOR_FOR_EACH (counter, &packer->roster->counters) {
        for (size_t i = 0; is_wanted(packer, *counter) && i < (*counter)->lane_count; i++) {
            const struct lane *lane = &(*counter)->lanes[i];

            if (lane->refused)
                new_bin(packer, lane->pmu, &lane, 1, true);
            else if (!is_placed(packer, lane))
                place(packer, &lane, 1);
        }
    }
}

bool planned_group_has(const struct planned_group *group, const struct lane *lane)
{
    VECTOR_FOR_EACH (member, &group->lanes)
        if (*member == lane)
            return true;
    return false;
}

static bool is_part_of(const struct packer *packer, const struct planned_group *group,
                       const struct planned_group *old)
{
    const struct lane *leader = old->lanes.items[0];

    if (group->pmu != old->pmu || (leader->leads && leader != group->lanes.items[0]))
        return false;
    VECTOR_FOR_EACH (lane, &group->lanes)
        if (!still_runs(packer, *lane) || !planned_group_has(old, *lane))
            return false;
    return true;
}

/* Each old serial goes to one heir at most, so that a split group is really split. */
static uint64_t inherit_serial(const struct packer *packer, const struct planned_group *group,
                               struct plan *old)
{
    VECTOR_FOR_EACH (candidate, &old->groups) {
        const uint64_t serial = candidate->serial;

        if (serial && is_part_of(packer, group, candidate)) {
            candidate->serial = 0;
            return serial;
        }
    }
    return ++old->last_serial;
}

static void free_groups(struct plan *plan)
{
    VECTOR_FOR_EACH (group, &plan->groups)
        VECTOR_FREE(&group->lanes);
    plan->groups.count = 0;
}

static void adopt_bins(struct packer *packer, struct plan *plan)
{
    VECTOR_FOR_EACH (bin, &packer->bins) {
        end_trial(packer, bin);
        if (bin->planned.lanes.count)
            bin->planned.serial = inherit_serial(packer, &bin->planned, plan);
    }
    free_groups(plan);
    VECTOR_FOR_EACH (bin, &packer->bins)
        if (!bin->planned.lanes.count ||
            !rig_allocated(packer->rig, VECTOR_PUSH(&plan->groups, bin->planned)))
            VECTOR_FREE(&bin->planned.lanes);
    VECTOR_FOR_EACH (group, &plan->groups)
        group->pmu->group_count += !group->lanes.items[0]->refused;
    plan->version++;
}

void plan_update(struct plan *plan, enum plan_side side, const struct roster *roster,
                 struct rig *rig)
{
    struct packer packer = {
        .rig = rig,
        .roster = roster,
        .side = side,
        .placed = HASHMAP_OF(const struct lane *, size_t),
    };

    VECTOR_FOR_EACH (group, &plan->groups)
        group->pmu->group_count -= !group->lanes.items[0]->refused;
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
            count += group->lanes.count + !group->lanes.items[0]->leads;
    return count;
}

static const char *explain_starvation(const struct pmu_unit *pmu, const struct rig *rig,
                                      const char **remedy)
{
    /* Several uncore drivers accept a group of any size. */
    if (pmu->role == PMU_SHARED) {
        *remedy = "count fewer of its events at once";
        return "an uncore PMU has too few counters free";
    }
    if (rig->access.nmi_watchdog) {
        *remedy = "sysctl kernel.nmi_watchdog=0 frees it";
        return "the NMI watchdog holds a counter";
    }
    *remedy = "end that program to free them";
    return "another user pins counters";
}

bool plan_learn_starved(const struct planned_group *group, struct rig *rig)
{
    const size_t size = hardware_count(group->lanes.items, group->lanes.count);
    const struct counter *first = group->lanes.items[0]->counter;
    /* Apart, the members of these would count nothing, or something else. */
    const bool inseparable =
        first->spec.must_lead || (group->pmu->role == PMU_SHARED && first->spec.group);
    const char *remedy;
    const char *cause = explain_starvation(group->pmu, rig, &remedy);

    if (size == 1 || inseparable) {
        note(&rig->notes, NOTE_STARVED, "%s, so %s is never scheduled; %s", cause,
             first->spec.label.name, remedy);
        return false;
    }
    if (group->pmu->capacity && size > group->pmu->capacity)
        return false;
    group->pmu->capacity = size - 1;
    note(&rig->notes, NOTE_STARVED, "%s, so a group of %zu never ran and was split; %s", cause,
         size, remedy);
    return true;
}
