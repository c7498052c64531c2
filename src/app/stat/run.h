/* One run of `stat`: from opening the counters to the frame with the totals. */
#pragma once

#include "countertop/options/options.h"
#include "countertop/summary/summary.h"

struct stat_run {
    const struct options *options;
    int signals;

    /* Called for each interval under -I; `at` is its end, in seconds from the start. */
    bool (*take_interval)(void *context, const struct frame *frame, double at, struct error *err);
    void *context;

    /* The outcome. The frames are the caller's to release, whatever the result. */
    const struct frame *totals;
    const struct frame *calls;    /* with --syscalls, the sum of the intervals; else NULL */
    double elapsed, user, system; /* in seconds; NAN if unknown */
    int status;                   /* the command's */
    bool interrupted;
};

bool stat_run(struct stat_run *run, struct error *err);
