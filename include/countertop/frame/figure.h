/* What the kernel keeps anyway, so that it can be had without a perf event. */
#pragma once

#include <stdbool.h>

enum figure_kind {
    FIGURE_NONE,
    /* A perf event says the same as each of these. */
    FIGURE_BUSY,
    FIGURE_FAULTS,
    FIGURE_MINOR_FAULTS,
    FIGURE_MAJOR_FAULTS,
    FIGURE_SWITCHES,
    /* These are events of their own. */
    FIGURE_VOLUNTARY_SWITCHES,
    FIGURE_INVOLUNTARY_SWITCHES,
    FIGURE_USER_TIME,
    FIGURE_SYSTEM_TIME,
    FIGURE_RUNQUEUE_TIME,
    FIGURE_BLOCKED_TIME,
    FIGURE_THROTTLED_TIME, /* of cgroups; all others are of threads */
    FIGURE_COUNT,
    FIRST_TIME_FIGURE = FIGURE_USER_TIME,
};

/* The event's name, for those that are events of their own; else "". */
extern const char *const figure_names[FIGURE_COUNT];

static inline bool figure_is_time(enum figure_kind figure)
{
    return figure >= FIRST_TIME_FIGURE;
}
