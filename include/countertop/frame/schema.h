/* What a run of frames has in common: the machine, the events and their states.
 * It is filled in once, and then shared and never changed. All text in it is valid UTF-8 and never
 * NULL, but may hold control characters. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/topology.h"
#include "countertop/frame/figure.h"

enum event_state {
    EVENT_ENABLED,
    EVENT_DISABLED,
    EVENT_UNSUPPORTED,
    EVENT_DENIED,
    EVENT_UNAUTHORIZED,
    EVENT_STATE_COUNT,
};
extern const char *const event_state_names[EVENT_STATE_COUNT];

enum engine_kind {
    ENGINE_AUTO, /* only ever asked for */
    ENGINE_BPF,
    ENGINE_TASKS,
    ENGINE_PROC,
    ENGINE_NONE,
    ENGINE_KIND_COUNT,
};
extern const char *const engine_names[ENGINE_KIND_COUNT];

/* Where an event's counts come from. */
enum count_source {
    SOURCE_UNKNOWN,
    SOURCE_PERF,
    SOURCE_BPF,
    SOURCE_PROC,
    SOURCE_CGROUP,
    SOURCE_COUNT,
};
extern const char *const count_source_names[SOURCE_COUNT];

enum {
    NOT_SPLIT = -1,
    NO_NODE = -1,
};

/* How an event is named and shown, wherever it is counted. */
struct event_label {
    const char *name;   /* unique in its schema */
    const char *title;  /* a short column heading; "" for the name */
    const char *family; /* commands may name it to reach all its events; or "" */
    const char *unit;   /* of count times scale: "ns", "Joules"; or "" */
    const char *filter; /* the kernel's, for a tracepoint or a probe; or "" */
    double scale;
    bool level;  /* a momentary value: delta and total both hold it, and it has no rate */
    bool shared; /* counted by socket, never by CPU or thread */
    bool hidden; /* only an input to metrics, with no column of its own */
    bool site;   /* hidden, and already part of the count of the probe before it */
    enum figure_kind figure; /* if it is no perf event, and so has no encoding */
};

struct event_info {
    struct event_label label;
    enum event_state state;
    const char *reason; /* for a state that is neither enabled nor disabled; else "" */
    const char *remedy;
    bool user_only;      /* privilege forced the kernel to be left out: marked :u */
    int32_t thread_slot; /* its place in a narrow row, or NOT_SPLIT */
    enum count_source source;
};

/* A metric's place in the top-down tree. A zeroed one has none. */
struct node_label {
    uint32_t level;     /* from 1 */
    uint32_t parts;     /* it is one of so many that make up its parent; 0 if they need not */
    bool expandable;    /* it has children, counted or not */
    const char *parent; /* "" at level 1 */
    const char *origin; /* "" for a set's; of a vendor's, its core type or else "vendor" */
    const char *locate; /* the event whose samples show where it happens; or "" */
    const char *meaning;
};

struct metric_label {
    const char *name;
    const char *title;   /* "" for the name */
    const char *formula; /* self-contained: it names only this schema's events and metrics */
    const char *unit;
    double scale;
    bool model;            /* the result of a model, not a measurement, and marked so */
    bool sums_core_types;  /* an input that only another core type has reads 0 */
    const char *threshold; /* a condition on metrics, as they are shown: it is too high; or "" */
    struct node_label node;
};

struct metric_info {
    struct metric_label label;
    uint32_t after_events;           /* its column follows this many events */
    const struct formula *program;   /* this and the rest are set by metrics_bind() */
    const struct formula *threshold; /* or NULL; where a program has events, it has metrics */
    int32_t parent;                  /* a metric, or NO_NODE */
};

struct schema {
    atomic_uint references;
    struct arena arena;         /* holds all of this */
    const struct schema *basis; /* NULL, or the one that holds what this one points to */

    const char *host;
    const char *kernel;
    const char *command_line;
    const char *scope; /* "system", "CPUs 0-3", "process 12", "cgroup /a", "command make"... */
    enum engine_kind engine;
    uint64_t delay_ns;
    struct topology topology;

    struct event_info *events;
    size_t event_count;
    size_t split_count; /* the width of a narrow row */
    struct metric_info *metrics;
    size_t metric_count;
    uint32_t *nodes; /* the metrics that have a place in the tree, each before its children */
    size_t node_count;
};

/* With one reference, empty texts and no events; NULL when memory runs out. */
struct schema *schema_new(void);
/* A new schema that shares all with `schema`, and keeps it alive. */
struct schema *schema_borrow(const struct schema *schema);
const struct schema *schema_ref(const struct schema *schema);
/* Accepts NULL. */
void schema_unref(const struct schema *schema);

/* The index of the event of that name, or -1. An exact match wins over one in other case. For what
 * a user writes there is column_find(). */
int schema_find_event(const struct schema *schema, const char *name);

/* The first event that is this figure, or -1. */
int schema_find_figure(const struct schema *schema, enum figure_kind figure);

/* Deep copies, with NULL texts made empty and all made valid UTF-8. Check `arena->failed`. */
const char *schema_copy_text(struct arena *arena, const char *text);
struct event_label event_label_copy(struct arena *arena, const struct event_label *label);
struct metric_label metric_label_copy(struct arena *arena, const struct metric_label *label);
