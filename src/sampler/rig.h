/* What all parts of the sampler share: the machine, what we may do on it, and the notes. */
#pragma once

#include <stdbool.h>

#include "countertop/base/vector.h"
#include "countertop/event/selection.h"
#include "countertop/kernel/kernel.h"
#include "sampler/names.h"
#include "sampler/notes.h"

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
    size_t group_count;
};

struct rig {
    const struct kernel *kernel;
    const struct scope *scope;
    struct access access;
    enum engine_kind engine;
    bool cpus_allowed;     /* we may open events on whole CPUs */
    struct tracer *tracer; /* under `bpf` */

    struct cpuset online;
    int cpu_limit; /* above every possible CPU */
    struct arena topology_arena;
    struct topology topology;
    VECTOR(struct pmu_unit *) pmus;

    size_t descriptors; /* counters that are open */
    struct names names;
    struct notes notes;
    bool out_of_memory; /* ends the run, since counts would be lost */
};

/* Call rig_free() whatever the result. */
bool rig_init(struct rig *rig, const struct kernel *kernel, const struct scope *scope,
              struct error *err);
void rig_free(struct rig *rig);

/* Passes `fine` through, and remembers a failed allocation. */
static inline bool rig_allocated(struct rig *rig, bool fine)
{
    rig->out_of_memory |= !fine;
    return fine;
}

/* The PMU of an encoding, which lasts as long as the rig; NULL when memory runs out. */
struct pmu_unit *rig_pmu(struct rig *rig, const struct encoding *encoding, bool per_package);
bool pmu_unit_covers(const struct pmu_unit *pmu, int cpu);

/* After hotplug: learns where new CPUs sit and which CPUs each PMU has now. True if the topology
 * changed. */
bool rig_refresh(struct rig *rig);

int32_t rig_socket_of(const struct rig *rig, int cpu);

/* Whether the scope's own counts come from counters on whole CPUs. */
bool rig_counts_on_cpus(const struct rig *rig);

/* How many counters may be open at once. */
size_t rig_descriptor_budget(const struct rig *rig);

/* Where to try a PMU's events out. False if it has no CPU online in the scope. */
bool rig_trial_target(const struct rig *rig, const struct pmu_unit *pmu, bool on_cpus,
                      struct perf_target *out);
