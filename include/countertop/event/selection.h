/* What the user chose to count, resolved down to what the kernel is asked for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/buffer.h"
#include "countertop/base/cpuset.h"
#include "countertop/base/vector.h"
#include "countertop/frame/schema.h"
#include "countertop/kernel/perf.h"

enum pmu_role {
    PMU_SOFTWARE, /* never short of counters: software, tracepoint, breakpoint, msr */
    PMU_CORE,     /* belongs to one CPU, and its counters may run out */
    PMU_SHARED,   /* has a cpumask: uncore, RAPL */
};

/* An event on one PMU. */
struct encoding {
    const char *pmu; /* its name in sysfs; "cpu" for a generic event where there is no core PMU */
    enum pmu_role role;
    struct perf_config config;
    const struct cpuset *cpus; /* the PMU's `cpus` or `cpumask` now; NULL for every CPU */
    const struct cpuset
        *within; /* only these CPUs, or a shared PMU's domains of them; NULL for all */
};

/* The figure in /proc that says the same as the event, if there is one. */
enum figure_kind config_figure(const struct perf_config *config);

enum event_use {
    USE_COUNTED,
    USE_SAMPLED,
    EVENT_USE_COUNT
};

struct event_spec {
    struct event_label label; /* NULL texts count as empty */
    struct encoding
        *encodings; /* one for each core type, box or site of a probe; their counts are summed */
    size_t encoding_count;

    uint32_t group;   /* events with the same number, if not 0, form a group in this order */
    bool weak_group;  /* :W, so the group may be split if it cannot be scheduled */
    bool must_lead;   /* topdown's slots: no dummy leads its group, which goes off with it */
    bool per_package; /* count one domain of each package */
    bool optional;    /* from a set, which drops it with a note if the machine lacks it */
    bool split_first; /* threads are sorted by it, so it is split by thread before the others */

    uint64_t
        least_running_ns; /* a box that ran less, or failed, leaves its socket without a value */

    /* The modifiers that it was given and that change nothing. */
    char moot_modifiers[EVENT_USE_COUNT][16];

    /* EVENT_ENABLED, or why a known event is not to be opened at all. */
    enum event_state state;
    const char *reason;
    const char *remedy;
};

struct metric_spec {
    struct metric_label label;
    const char **inputs; /* the names of the events that it reads, also through other metrics */
    size_t input_count;
    uint32_t after_events; /* its column follows this many events */
    bool optional;         /* from a set: dropped with any of its inputs */
    bool on_demand;        /* a node that is counted only while the screen shows it */
};

/* A zeroed selection is empty. Its arena holds all that its specs point to. */
struct selection {
    struct arena arena;
    VECTOR(struct event_spec) events;
    VECTOR(struct metric_spec) metrics;
    VECTOR(const char *) notes; /* for the user: what a set dropped, what it needs */
    uint32_t last_group;
};

void selection_free(struct selection *selection);

/* The event or else the metric that answers best to a name. Both are NULL if none does. */
struct selected {
    struct event_spec *event;
    const struct metric_spec *metric;
};
struct selected selection_find(const struct selection *selection, const char *name);

/* Renames `label` if the selection has its name already. Check `arena->failed`. */
void selection_number_repeat(const struct selection *selection, struct event_label *label,
                             struct arena *arena);

/* Adds to one line about all events, if this one has modifiers without effect. */
void event_tell_moot_modifiers(const struct event_spec *spec, enum event_use use,
                               struct buffer *line);
