#include "sampler/starvation.h"

#include "countertop/base/clock.h"

/* The kernel rotates groups every 1 to 10 ms. */
#define STARVED_AFTER_NS     (40 * NS_PER_MS)
#define STARVED_PER_GROUP_NS (20 * NS_PER_MS)

enum starvation starvation_check(struct site *site, struct rig *rig, const struct plan *plan,
                                 bool peek)
{
    enum starvation worst = STARVATION_NONE;

    VECTOR_FOR_EACH (group, &site->groups) {
        if (group->times.running_ns && !group->starved_ns)
            continue;

        const struct planned_group *planned = plan_find(plan, group->serial);
        if (!planned || planned->pmu->role == PMU_SOFTWARE)
            continue;
        if (peek)
            group_read(group, rig, NULL);
        if (group->starved_ns < STARVED_AFTER_NS + planned->pmu->group_count * STARVED_PER_GROUP_NS)
            worst = group->times.running_ns ? worst : MAX(worst, STARVATION_POSSIBLE);
        else if (plan_learn_starved(planned, rig))
            worst = STARVATION_LEARNT;
    }
    return worst;
}

void starvation_excuse_time(struct site *site, uint64_t elsewhere_ns)
{
    VECTOR_FOR_EACH (group, &site->groups)
        group->starved_ns -= MIN(group->starved_ns, elsewhere_ns);
}

/* NULL for a group that can run on every core type. */
static const struct pmu_unit *core_type_of(const struct group *group)
{
    VECTOR_FOR_EACH (member, &group->members)
        if (member->lane->pmu->role == PMU_CORE && !member->lane->pmu->everywhere)
            return member->lane->pmu;
    return NULL;
}

static bool has_waiting_group(const struct site *site)
{
    VECTOR_FOR_EACH (group, &site->groups)
        if (group->starved_ns)
            return true;
    return false;
}

/* Whether the thread kept to the type of its last CPU: every other has groups, and none ran. */
static bool kept_to_one_type(const struct site *site, const struct rig *rig, int last_cpu)
{
    struct cpuset witnessed = {0};

    VECTOR_FOR_EACH (group, &site->groups) {
        const struct pmu_unit *type = core_type_of(group);

        if (!type)
            continue;
        if (!pmu_unit_covers(type, last_cpu) && !group->starved_ns)
            return false;
        cpuset_unite(&witnessed, &type->cpus);
    }
    cpuset_intersect(&witnessed, &rig->online);
    return cpuset_equal(&witnessed, &rig->online);
}

void starvation_excuse_other_types(struct site *site, const struct rig *rig, int last_cpu)
{
    if (!has_waiting_group(site))
        return;

    const bool stayed = kept_to_one_type(site, rig, last_cpu);

    VECTOR_FOR_EACH (group, &site->groups) {
        const struct pmu_unit *type = core_type_of(group);

        if (type && !(stayed && pmu_unit_covers(type, last_cpu)))
            group->starved_ns = 0;
    }
}
