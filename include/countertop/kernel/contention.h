/* The kernel accepts any group that would fit an idle PMU. These find out whether it fits beside
 * the pinned events of others, such as the NMI watchdog's, before anything is counted. */
#pragma once

#include <stdbool.h>

#include "countertop/kernel/kernel.h"

/* Starts and stops a pinned group, which either gets its counters at once or is evicted. `target`
 * is where it is open: a CPU, or this thread, which then visits the target's CPU if it has one. */
bool contention_leaves_room(const struct kernel *kernel, int leader_fd, struct perf_target target);

struct culprit {
    const char *cause;
    const char *remedy;
};

/* Who holds the counter that `event`, of a core PMU, did not get. */
struct culprit contention_blame(const struct kernel *kernel, const struct access *access,
                                const struct perf_config *event, struct perf_target target);
