#include "sampler/perf/fitting.h"

/* Our own thread must go to a core type's CPUs to meet its counters. */
static struct perf_target on_core_type(struct perf_target target, const struct pmu_unit *pmu)
{
    if (target.cpu < 0 && !pmu->everywhere)
        target.cpu = cpuset_next(&pmu->cpus, -1);
    return target;
}

/* A group is pinned by its leader. That of `slots` takes none of the others' counters. */
static void list_pinned(struct fitting *fitting, const struct plan_input *input)
{
    uint32_t pinned_group = 0;

    VECTOR_FOR_EACH (counter, input->counters) {
        const struct event_spec *spec = &(*counter)->spec;
        const struct pmu_event *event = counter_event_on(*counter, fitting->pmu);

        if (!event || event->refused || spec->must_lead)
            continue;
        pinned_group = event->config.pinned ? spec->group : pinned_group;
        if (event->config.pinned || (pinned_group && spec->group == pinned_group))
            note_allocation(input->files->notes, VECTOR_PUSH(&fitting->pinned, event));
    }
}

void fitting_open(struct fitting *fitting, const struct plan_input *input, struct pmu_unit *pmu,
                  const struct pmu_event *first)
{
    struct group_setup setup = {.files = input->files, .pinned = pmu->role == PMU_CORE};

    *fitting = (struct fitting){0};
    if (pmu->role == PMU_SOFTWARE ||
        !hardware_trial_target(input->hardware, input->scope, pmu, input->on_cpus, &setup.target))
        return;
    setup.target = on_core_type(setup.target, pmu);
    if (group_open(&fitting->group, setup, !first->leads) != 0)
        return;
    fitting->pmu = pmu;
    if (pmu->role == PMU_CORE && !first->config.pinned)
        list_pinned(fitting, input);
}

static void find_holders(const struct kernel *kernel, const struct pmu_event *event,
                         struct perf_target target)
{
    event->pmu->holders = contention_find_holders(kernel, &event->config, target);
    event->pmu->holders_known = true;
}

void fitting_find_holders(struct perf_files *files, const struct pmu_event *event, int cpu)
{
    const struct perf_target target = {cpu < 0 ? 0 : -1, cpu, .group_fd = -1};

    find_holders(files->kernel, event, on_core_type(target, event->pmu));
}

/* Looking for the holders disturbs every other user of the PMU, so it waits for a reason. Running
 * the group gives a sure one, but would disturb ours. */
static bool fits_beside_holders(const struct group *group, const struct pmu_event *event)
{
    const struct perf_files *files = group->setup.files;
    const struct kernel *kernel = files->kernel;
    const struct perf_target target = group_target(group);
    const struct pmu_unit *pmu = event->pmu;

    if (!pmu->holders_known &&
        (pmu->group_count
             ? files->access.nmi_watchdog &&
                   !contention_fits_beside(kernel, &watchdog_alone, &event->config, target)
             : !contention_leaves_room(kernel, target.group_fd, target)))
        find_holders(kernel, event, target);
    return contention_fits_beside(kernel, &pmu->holders, &event->config, target);
}

/* The kernel refuses only the member with which a group would not fit an idle PMU. */
bool fitting_add(struct fitting *fitting, const struct pmu_event *const *events, size_t count)
{
    struct group *group = &fitting->group;
    const size_t before = group->members.count;
    const struct pmu_event *on_core = NULL;
    bool fits = true;

    if (!fitting->pmu)
        return true;
    for (size_t i = 0; fits && i < count; i++) {
        fits = group_add(group, events[i]) == 0;
        on_core = events[i]->pmu->role == PMU_CORE ? events[i] : on_core;
    }
    VECTOR_FOR_EACH (pinned, &fitting->pinned)
        fits = fits && group_add(group, *pinned) == 0;
    fits = fits && (!on_core || fits_beside_holders(group, on_core));
    while (group->members.count > before + (fits ? count : 0))
        group_close_member(group, group->members.count - 1);
    return fits;
}

void fitting_close(struct fitting *fitting)
{
    if (fitting->pmu)
        group_close(&fitting->group);
    fitting->pmu = NULL;
    VECTOR_FREE(&fitting->pinned);
}
