#include "sampler/perf/plan.h"

size_t hardware_count(const struct pmu_event *const *events, size_t count)
{
    size_t hardware = 0;

    for (size_t i = 0; i < count; i++)
        hardware += events[i]->pmu->role != PMU_SOFTWARE;
    return hardware;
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

static void enter_on_pmus(const struct plan *plan, int change)
{
    VECTOR_FOR_EACH (group, &plan->groups)
        if (!group->events.items[0]->refused)
            group->pmu->group_count += change;
}

void plan_release(struct plan *plan)
{
    VECTOR_FOR_EACH (group, &plan->groups)
        VECTOR_FREE(&group->events);
    VECTOR_FREE(&plan->groups);
}

void plan_replace(struct plan *plan, planned_group_list groups)
{
    VECTOR_FOR_EACH (group, &groups)
        group->serial = inherit_serial(group, plan);
    enter_on_pmus(plan, -1);
    plan_release(plan);
    plan->groups = groups;
    enter_on_pmus(plan, +1);
    plan->version++;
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
