/* The CPUs and PMUs that there are to count on, as they change with hotplug. */
#pragma once

#include <stdbool.h>

#include "countertop/base/vector.h"
#include "countertop/event/selection.h"
#include "countertop/kernel/contention.h"

/* A PMU as the planner sees it: events on the same one compete for counters and may share a group.
 * All software events count as one PMU. */
struct pmu_unit {
    char name[64];
    enum pmu_role role;
    bool everywhere;
    struct cpuset cpus; /* where to open it */
    bool per_package;
    bool confined;
    struct cpuset within;
    size_t capacity; /* the largest group that is not known to starve; 0 for any */
    struct holders holders;
    bool holders_known;
    int group_count;
    double coverage; /* the share of the time that its groups can expect to run */
};

struct hardware {
    const struct kernel *kernel;
    struct cpuset online;
    int online_fd;
    int cpu_limit;              /* above every possible CPU */
    uint64_t *offline_since_ns; /* by CPU, as in a frame */
    struct arena topology_arena;
    struct topology topology;
    VECTOR(struct pmu_unit *) pmus;
};

/* Call hardware_free() whatever the result. */
bool hardware_init(struct hardware *hardware, const struct kernel *kernel, struct error *err);
void hardware_free(struct hardware *hardware);

/* The PMU of an encoding, which lasts as long as `hardware`; NULL when memory runs out. */
struct pmu_unit *hardware_pmu(struct hardware *hardware, const struct encoding *encoding,
                              bool per_package);
bool pmu_unit_covers(const struct pmu_unit *pmu, int cpu);

/* After hotplug: learns where new CPUs sit and which CPUs each PMU has now. True if the topology
 * changed. */
bool hardware_refresh(struct hardware *hardware);

/* Where to try a PMU's events out. False if it has no CPU online in the scope. */
bool hardware_trial_target(const struct hardware *hardware, const struct scope *scope,
                           const struct pmu_unit *pmu, bool on_cpus, struct perf_target *out);
