/* Which events are opened together, wherever they are opened. */
#pragma once

#include <stdbool.h>

#include "sampler/perf/files.h"
#include "sampler/roster.h"

typedef VECTOR(const struct pmu_event *) pmu_event_list;

struct planned_group {
    uint64_t serial; /* stays while the group only loses members, so that the rest run on */
    struct pmu_unit *pmu;
    pmu_event_list events;
    bool sealed; /* the user's own, so nothing joins it and it is not divided */
};

typedef VECTOR(struct planned_group) planned_group_list;

/* A zeroed plan is empty. */
struct plan {
    planned_group_list groups;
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

/* Takes the groups over. Those that are part of an old one get its serial. */
void plan_replace(struct plan *plan, planned_group_list groups);
/* Takes these out, and leaves the rest as it is. */
void plan_drop(struct plan *plan, const counter_list *counters);
void plan_release(struct plan *plan);

/* NULL if the plan has no such group. */
const struct planned_group *plan_find(const struct plan *plan, uint64_t serial);
bool planned_group_has(const struct planned_group *group, const struct pmu_event *event);
/* The events that need a counter. */
size_t hardware_count(const struct pmu_event *const *events, size_t count);

/* The descriptors that it takes on one CPU, or with -1 on one thread. Shared PMUs apart. */
size_t plan_descriptors(const struct plan *plan, int cpu);
