#include "sampler/perf/starvation.h"

#include "countertop/base/clock.h"

/* The kernel rotates groups every 1 to 10 ms. */
#define STARVED_AFTER_NS     (40 * NS_PER_MS)
#define STARVED_PER_GROUP_NS (20 * NS_PER_MS)
#define CHECKUP_EVERY_NS     (50 * NS_PER_MS)
#define MAX_CHECKUPS         40

enum starvation starvation_check(struct open_groups *open, const struct plan *plan, bool peek)
{
    enum starvation worst = STARVATION_NONE;

    VECTOR_FOR_EACH (group, &open->groups) {
        if (group->times.running_ns && !group->starved_ns)
            continue;

        const struct planned_group *planned = plan_find(plan, group->serial);
        if (!planned || planned->pmu->role == PMU_SOFTWARE)
            continue;
        if (peek)
            group_read(group, NULL);
        if (group->starved_ns <
            STARVED_AFTER_NS + (uint64_t)planned->pmu->group_count * STARVED_PER_GROUP_NS)
            worst = group->times.running_ns ? worst : MAX(worst, STARVATION_POSSIBLE);
        else if (plan_learn_starved(planned, open->setup.files))
            worst = STARVATION_LEARNT;
    }
    return worst;
}

void checkups_restart(struct checkups *checkups)
{
    checkups->left = MAX_CHECKUPS;
}

uint64_t checkups_due(const struct checkups *checkups)
{
    return checkups->left ? checkups->last_ns + CHECKUP_EVERY_NS : UINT64_MAX;
}

bool checkups_record(struct checkups *checkups, enum starvation worst, uint64_t now_ns)
{
    checkups->last_ns = now_ns;
    checkups->left = worst == STARVATION_POSSIBLE && checkups->left ? checkups->left - 1 : 0;
    return worst == STARVATION_LEARNT;
}

void starvation_excuse_time(struct open_groups *open, uint64_t elsewhere_ns)
{
    VECTOR_FOR_EACH (group, &open->groups)
        group->starved_ns -= MIN(group->starved_ns, elsewhere_ns);
}

/* NULL for a group that can run on every core type. */
static const struct pmu_unit *core_type_of(const struct group *group)
{
    VECTOR_FOR_EACH (member, &group->members)
        if (member->event->pmu->role == PMU_CORE && !member->event->pmu->everywhere)
            return member->event->pmu;
    return NULL;
}

static bool has_waiting_group(const struct open_groups *open)
{
    VECTOR_FOR_EACH (group, &open->groups)
        if (group->starved_ns)
            return true;
    return false;
}

/* Whether the thread kept to the type of its last CPU: every other has groups, and none ran. */
static bool kept_to_one_type(const struct open_groups *open, const struct cpuset *online,
                             int last_cpu)
{
    struct cpuset witnessed = {0};

    VECTOR_FOR_EACH (group, &open->groups) {
        const struct pmu_unit *type = core_type_of(group);

        if (!type)
            continue;
        if (!pmu_unit_covers(type, last_cpu) && !group->starved_ns)
            return false;
        cpuset_unite(&witnessed, &type->cpus);
    }
    cpuset_intersect(&witnessed, online);
    return cpuset_equal(&witnessed, online);
}

void starvation_excuse_other_types(struct open_groups *open, const struct cpuset *online,
                                   int last_cpu)
{
    if (!has_waiting_group(open))
        return;

    const bool stayed = kept_to_one_type(open, online, last_cpu);

    VECTOR_FOR_EACH (group, &open->groups) {
        const struct pmu_unit *type = core_type_of(group);

        if (type && !(stayed && pmu_unit_covers(type, last_cpu)))
            group->starved_ns = 0;
    }
}
