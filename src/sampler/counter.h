/* One event for as long as it is chosen: its state, where it is counted, and its totals. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/frame.h"
#include "sampler/rig.h"

/* A counter on one PMU. */
struct lane {
    struct counter *counter;
    struct pmu_unit *pmu;
    struct perf_config config;
    bool leads;   /* no dummy may lead its group */
    bool refused; /* this core type or box lacks it, so the sum has a gap; `why` says more */
};

/* A counter on one row: the interval so far, and the sums before it. */
struct standing {
    struct count count;
    struct lifetime lifetime;
    bool spoilt; /* a part ran too briefly for the event's liking */
};

struct counter {
    struct arena arena;
    struct event_spec spec; /* without its encodings and texts, but for the label's */
    struct lane *lanes;
    size_t lane_count;
    int anchor_fd; /* keeps a tracepoint registered: the last close of one takes tens of ms */

    enum event_state state;
    struct error why; /* of a state that is neither enabled nor disabled */
    bool user_only;

    bool on_cpus;
    bool on_threads;
    int32_t slot; /* where an engine keeps its counts by thread, or NOT_SPLIT */
    uint64_t slot_age;
    bool split_late; /* its threads' totals lack what was counted before it had a slot */

    /* What a command asks for, until its frame is made. */
    bool selected;
    bool restart;
    bool reset;

    /* As they were when the interval began. */
    bool was_counting;
    int32_t filled_slot;
    int32_t published_slot;

    struct standing *places; /* by CPU; for a shared event, by the first CPU of each socket */
    struct standing all;     /* an engine may fill this in; else it becomes the sum of the rows */
    struct count idle;
    struct count unattributed;
    struct tally tally;
};

/* Tries the event out, and sets its state accordingly. `leader` is NULL, or the counter that must
 * lead its group. NULL when memory runs out. */
struct counter *counter_new(struct rig *rig, const struct event_spec *spec,
                            const struct counter *leader);
/* Accepts NULL. */
void counter_free(struct rig *rig, struct counter *counter);

/* The trial that counter_new() makes. */
void counter_probe(struct rig *rig, struct counter *counter, const struct counter *leader);

/* Enabled or disabled. */
bool counter_is_countable(const struct counter *counter);
bool counter_is_software(const struct counter *counter);
/* NULL if it has none there. */
const struct lane *counter_lane_on(const struct counter *counter, const struct pmu_unit *pmu);
bool counter_covers(const struct counter *counter, int cpu);
/* Whether the two ask the same of the kernel. */
bool counter_same_event(const struct counter *a, const struct counter *b);

/* The figure of /proc that stands in for the event. */
enum proc_figure {
    PROC_NONE,
    PROC_FAULTS,
    PROC_MINOR_FAULTS,
    PROC_MAJOR_FAULTS,
    PROC_SWITCHES,
    PROC_BUSY,
    PROC_FIGURE_COUNT,
};
enum proc_figure counter_proc_figure(const struct counter *counter);
