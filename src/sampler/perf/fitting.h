/* Tries out which hardware events the kernel would count at the same time. */
#pragma once

#include "sampler/perf/group.h"
#include "sampler/perf/plan.h"

/* A stopped group. A zeroed one is closed, and takes anything. */
struct fitting {
    struct group group;
    struct pmu_unit *pmu;  /* NULL while it is closed */
    pmu_event_list pinned; /* our own, beside which it must fit */
};

/* It stays closed if there is nothing to ask, or nowhere to ask it. */
void fitting_open(struct fitting *fitting, const struct plan_input *input, struct pmu_unit *pmu,
                  const struct pmu_event *first);
/* Adds all of them or none. */
bool fitting_add(struct fitting *fitting, const struct pmu_event *const *events, size_t count);
void fitting_close(struct fitting *fitting);

/* For when groups starve all the same: looks again at who holds the counters of a core PMU. */
void fitting_find_holders(struct perf_files *files, const struct pmu_event *event, int cpu);
