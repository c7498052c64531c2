/* The chosen events and metrics, in the order of their columns, and the edits that commands make.
 * Nothing here touches a running counter. */
#pragma once

#include <stdbool.h>

#include "sampler/counter.h"

struct roster_metric {
    struct arena arena;
    struct metric_spec spec;
};

typedef VECTOR(struct roster_metric) metric_list;

/* A zeroed roster is empty. */
struct roster {
    counter_list counters;
    counter_list retired; /* removed, but perhaps still open */
    metric_list metrics;
    struct buffer remarks; /* what sets left out or need: notes, each ending in a NUL */
    uint32_t last_group;
};

void roster_free(struct roster *roster);
void roster_free_retired(struct roster *roster);

bool metric_reads(const struct metric_spec *metric, const struct counter *counter);

/* Enables or disables these, and those that cannot do without them. */
void roster_switch(struct roster *roster, const counter_list *counters, enum event_state state);

/* These three need room in `retired` for all counters. An event that a metric still reads is only
 * hidden. */
void roster_remove(struct roster *roster, const counter_list *counters);
void roster_remove_metric(struct roster *roster, size_t index);
/* Retires the hidden counters that nothing needs. */
void roster_retire_unused(struct roster *roster);
