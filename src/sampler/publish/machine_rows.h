/* The rows of a frame that are no thread's: CPUs, sockets, the whole, idle and unattributed. */
#pragma once

#include "sampler/providers/provider.h"

/* One event on one row, between two frames. */
struct row_totals {
    struct balance balance;
    struct lifetime lifetime;
};

struct event_totals {
    const struct counter *counter;
    struct row_totals all;
    struct row_totals *places; /* as in an interval */
    struct balance idle;
    struct balance unattributed;
    struct tally tally;
    bool threads_incomplete; /* their totals: it was split late, or turns were lost */
};

/* What goes on from one frame to the next. */
struct frame_totals {
    struct event_totals *events; /* by the schema's */
    struct balance *cpus_busy;
    struct balance busy;
    struct balance idle_busy;
    struct balance unattributed_busy;
    bool threads_missed;
};

/* One event, while a frame is made. */
struct event_work {
    const struct counter_counts *counts; /* NULL if it was not enabled */
    struct count sum;                    /* of its places */
    bool reset;
};

/* A frame, while it is made. */
struct maker {
    struct publisher *publisher;
    struct frame_totals *totals;
    const struct provider_setup *with;
    const struct interval *interval;
    struct frame *draft;
    struct event_work *work;
    struct row threads; /* their sum */
    bool reset_busy;
    bool reset_all;
};

/* The draft has its threads. Posts each row to the totals. False when memory runs out.
 */
bool machine_rows_add(const struct maker *maker);
