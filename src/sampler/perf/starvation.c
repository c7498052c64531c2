#include "sampler/perf/starvation.h"

#include "countertop/base/clock.h"
#include "sampler/perf/fitting.h"

/* The kernel rotates groups every 1 to 10 ms. */
#define STARVED_AFTER_NS     (40 * NS_PER_MS)
#define STARVED_PER_GROUP_NS (20 * NS_PER_MS)
#define CHECKUP_EVERY_NS     (50 * NS_PER_MS)
#define MAX_CHECKUPS         40

static struct culprit find_culprit(const struct planned_group *group,
                                   const struct open_groups *open, bool look_again)
{
    const struct perf_target target = open->setup.target;

    /* Several uncore drivers accept a group of any size. */
    if (group->pmu->role == PMU_SHARED)
        return (struct culprit){"an uncore PMU has too few counters free",
                                "count fewer of its events at once"};
    VECTOR_FOR_EACH (event, &group->events) {
        if ((*event)->pmu == group->pmu && (look_again || !group->pmu->holders_known)) {
            fitting_find_holders(open->setup.files, *event, target.pid < 0 ? target.cpu : -1);
            break;
        }
    }
    return contention_blame(&group->pmu->holders, &open->setup.files->access);
}

/* Takes note that the group is enabled and never runs. True if planning again will split it. */
static bool learn_starved(const struct planned_group *group, const struct open_groups *open)
{
    const size_t size = hardware_count(group->events.items, group->events.count);
    const struct counter *first = group->events.items[0]->counter;
    struct notes *notes = open->setup.files->notes;
    /* Apart, the members of these would count nothing, or something else. */
    const bool inseparable =
        size == 1 || first->spec.must_lead || (group->pmu->role == PMU_SHARED && first->spec.group);

    if (!inseparable && group->pmu->capacity && size > group->pmu->capacity)
        return false;

    const struct culprit culprit = find_culprit(group, open, !inseparable);
    if (inseparable) {
        note(notes, NOTE_STARVED, "%s, so %s is never scheduled; %s", culprit.cause,
             first->spec.label.name, culprit.remedy);
        return false;
    }
    group->pmu->capacity = size - 1;
    note(notes, NOTE_STARVED, "%s, so a group of %zu never ran and was split; %s", culprit.cause,
         size, culprit.remedy);
    return true;
}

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
        else if (learn_starved(planned, open))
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
