/* The rows of a frame that are no thread's: CPUs, sockets, the whole, idle and unattributed. */
#pragma once

#include "sampler/publish/publisher.h"

/* One event, while a frame is made. */
struct event_work {
    const struct counter_counts *counts; /* NULL if it was not enabled */
    struct count sum;                    /* of its places */
    bool reset;
};

/* A frame, while it is made. */
struct maker {
    struct publisher *publisher;
    const struct provider_setup *with;
    const struct interval *interval;
    struct frame *draft;
    struct event_work *work;
    struct row threads; /* their sum */
    bool reset_busy;
    bool reset_all;
};

/* The draft has its threads. Posts each row to the publisher's totals. False when memory runs out.
 */
bool machine_rows_add(const struct maker *maker);
