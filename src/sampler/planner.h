/* Packs enabled counters into groups. Hardware events go into as few as the kernel accepts, which
 * it is asked by opening them. */
#pragma once

#include <stdbool.h>

#include "sampler/roster.h"

typedef VECTOR(const struct lane *) lane_list;

struct planned_group {
    uint64_t serial; /* stays while the group only loses members, so that the rest run on */
    struct pmu_unit *pmu;
    lane_list lanes;
    bool sealed; /* the user's own, so nothing joins it */
};

/* A zeroed plan is empty. */
struct plan {
    VECTOR(struct planned_group) groups;
    uint64_t version;
    uint64_t last_serial;
};

enum plan_side {
    PLAN_FOR_CPUS,
    PLAN_FOR_THREADS,
};

void plan_update(struct plan *plan, enum plan_side side, const struct roster *roster,
                 struct rig *rig);
void plan_release(struct plan *plan);

/* NULL if the plan has no such group. */
const struct planned_group *plan_find(const struct plan *plan, uint64_t serial);
bool planned_group_has(const struct planned_group *group, const struct lane *lane);

/* The descriptors that it takes on one CPU, or with -1 on one thread. Shared PMUs apart. */
size_t plan_descriptors(const struct plan *plan, int cpu);

/* Takes note that the group is enabled and never runs. True if planning again will split it. */
bool plan_learn_starved(const struct planned_group *group, struct rig *rig);
