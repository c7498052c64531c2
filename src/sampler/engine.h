/* The ways of counting by thread. */
#pragma once

#include <stdbool.h>

#include "sampler/activity.h"
#include "sampler/cpu_watch.h"

struct engine;

/* Only `collect` and `close` are needed. */
struct engine_ops {
    /* Adds all since the last call to the activity. From then on, slots are below `next_width`. */
    void (*collect)(struct engine *engine, uint32_t next_width);

    /* As for a site, for an engine that has counters of its own. */
    void (*prune)(struct engine *engine);
    void (*apply)(struct engine *engine, bool plan_again);
    enum starvation (*check_starvation)(struct engine *engine, bool peek);

    void (*close)(struct engine *engine);
};

/* What an engine works on. It borrows all of it. */
struct engine_parts {
    struct rig *rig;
    struct roster *roster;
    struct cpu_watch *cpus;
    struct activity *activity;
};

struct engine {
    const struct engine_ops *ops;
    struct engine_parts parts;

    uint64_t collect_every_ns; /* however long the interval; 0 for no such need */
    bool misses_exits;

    /* About this interval. */
    struct count whole_busy; /* of the scope, if it knows better than the sum of the rows */
    bool threads_missing;    /* so the sum of the threads is too low */
    bool threads_born;       /* somewhere, so it may be */
    uint64_t switch_cost_ns;
};

/* Sets the rig's engine to the one asked for, or the best that works, with a note on what is lost.
 */
bool engine_choose(struct rig *rig, enum engine_kind wanted, struct error *err);

/* Each gives NULL when memory runs out. */
struct engine *engine_open(struct engine_parts parts);
struct engine *bpf_engine_open(struct engine_parts parts);
struct engine *tasks_engine_open(struct engine_parts parts);
struct engine *proc_engine_open(struct engine_parts parts);
