/* The chosen events and metrics, in the order of their columns, and the edits that commands make.
 * Nothing here touches a running counter. */
#pragma once

#include <stdbool.h>

#include "sampler/counter.h"

struct roster_metric {
    struct arena arena;
    struct metric_spec spec;
};

typedef VECTOR(struct counter *) counter_list;
typedef VECTOR(struct roster_metric) metric_list;

/* A zeroed roster is empty. */
struct roster {
    counter_list counters;
    counter_list retired; /* removed, but perhaps still open */
    metric_list metrics;
    struct buffer remarks; /* what sets left out or need: notes, each ending in a NUL */
    uint32_t last_group;
    uint64_t slot_clock;
};

void roster_free(struct roster *roster, struct rig *rig);
void roster_free_retired(struct roster *roster, struct rig *rig);

/* Both fail, and change nothing, if none of the selection's events can be counted. Replacing keeps
 * the counters that the selection names too. */
bool roster_append(struct roster *roster, struct rig *rig, const struct selection *selection,
                   struct error *err);
bool roster_replace(struct roster *roster, struct rig *rig, const struct selection *selection,
                    struct error *err);

/* NULL if there is none of exactly that name. */
struct counter *roster_find(const struct roster *roster, const char *name);

/* Marks as `selected` the counters that a command's target names. */
bool roster_select(struct roster *roster, const char *target, struct error *err);

/* Enables or disables the selected counters, and those that cannot do without them. */
bool roster_switch(struct roster *roster, enum event_state state, struct error *err);

/* An event that a metric still reads is only hidden. */
bool roster_remove(struct roster *roster, struct rig *rig, const char *target, struct error *err);

/* Retires the hidden counters that nothing needs. `retired` must have room for them. */
void roster_retire_unused(struct roster *roster);
