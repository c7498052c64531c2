/* Packs enabled counters into groups. Hardware events go into as few as the kernel accepts, which
 * it is asked by opening them. */
#pragma once

#include <stdbool.h>

#include "sampler/perf/files.h"
#include "sampler/roster.h"

typedef VECTOR(const struct pmu_event *) pmu_event_list;

struct planned_group {
    uint64_t serial; /* stays while the group only loses members, so that the rest run on */
    struct pmu_unit *pmu;
    pmu_event_list events;
    bool sealed; /* the user's own, so nothing joins it */
};

/* A zeroed plan is empty. */
struct plan {
    VECTOR(struct planned_group) groups;
    uint64_t version;
    uint64_t last_serial;
};

struct plan_input {
    const counter_list *counters;
    const metric_list *metrics;
    const struct hardware *hardware;
    const struct scope *scope;
    struct perf_files *files;
    bool on_cpus;
};

void plan_update(struct plan *plan, const struct plan_input *input);
/* Takes these out, and leaves the rest as it is. */
void plan_drop(struct plan *plan, const counter_list *counters);
void plan_release(struct plan *plan);

/* NULL if the plan has no such group. */
const struct planned_group *plan_find(const struct plan *plan, uint64_t serial);
bool planned_group_has(const struct planned_group *group, const struct pmu_event *event);

/* The descriptors that it takes on one CPU, or with -1 on one thread. Shared PMUs apart. */
size_t plan_descriptors(const struct plan *plan, int cpu);

/* Takes note that the group is enabled and never runs. True if planning again will split it. */
bool plan_learn_starved(const struct planned_group *group, struct perf_files *files);
