/* One event that was chosen: what it is, in what form the kernel takes it, and its state. */
#pragma once

#include <stdbool.h>

#include "sampler/hardware.h"

/* A counter on one PMU. */
struct pmu_event {
    struct counter *counter;
    struct pmu_unit *pmu;
    struct perf_config config;
    bool leads;   /* no dummy may lead its group */
    bool refused; /* this core type or box lacks it, so the sum has a gap; `why` says more */
};

struct counter {
    struct arena arena;
    struct event_spec spec; /* without its encodings and texts, but for the label's */
    struct pmu_event *events;
    size_t event_count;
    enum figure_kind figure; /* that it is, or that says the same */

    enum event_state state;
    struct error why; /* of a state that is neither enabled nor disabled */
    enum count_source source;
    /* A probe has a hidden counter for each site after its first, since a slot holds one perf
     * event. Those follow it in every list. */
    uint32_t more_sites;
    bool perf_works;
    bool user_only;
};

typedef VECTOR(struct counter *) counter_list;

/* NULL when memory runs out. */
struct counter *counter_new(struct hardware *hardware, const struct event_spec *spec);
/* Accepts NULL. */
void counter_free(struct counter *counter);

/* NULL if there is none of exactly that name. */
struct counter *counters_find(const counter_list *counters, const char *name);
bool counters_have(const counter_list *counters, const struct counter *counter);

/* Enabled or disabled. */
bool counter_is_countable(const struct counter *counter);
bool counter_is_software(const struct counter *counter);
/* To some CPUs, which an event that follows a thread would not keep to. */
bool counter_is_confined(const struct counter *counter);
/* Whether it counts truly when it is opened on a thread. */
bool counter_follows_threads(const struct counter *counter);
/* NULL if it has none there. */
const struct pmu_event *counter_event_on(const struct counter *counter, const struct pmu_unit *pmu);
bool counter_covers(const struct counter *counter, int cpu);
/* Whether the two ask the same of the kernel. */
bool counter_same_event(const struct counter *a, const struct counter *b);
