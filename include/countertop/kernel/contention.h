/* The kernel accepts any group that would fit an idle PMU. These find out whether it fits beside
 * the pinned events of others, such as the NMI watchdog's, before anything is counted. */
#pragma once

#include <stdbool.h>

#include "countertop/kernel/kernel.h"

/* Starts and stops a pinned group, which either gets its counters at once or is evicted. `target`
 * is where it is open: a CPU, or this thread, which then visits the target's CPU if it has one. */
bool contention_leaves_room(const struct kernel *kernel, int leader_fd, struct perf_target target);

enum {
    STAND_IN_KINDS = 3
};

/* How many of each of some generic events would take the same counters as the pinned ones do. A
 * zeroed one is an idle PMU. */
struct holders {
    uint8_t stand_ins[STAND_IN_KINDS];
};

extern const struct holders watchdog_alone;

/* Of the core PMU that counts `like`. For a moment, this pushes all that is not pinned off it. */
struct holders contention_find_holders(const struct kernel *kernel, const struct perf_config *like,
                                       struct perf_target target);
size_t holders_count(const struct holders *holders);

/* Whether the target's group, which is stopped and has `like` in it, fits beside them. This
 * disturbs nothing. */
bool contention_fits_beside(const struct kernel *kernel, const struct holders *holders,
                            const struct perf_config *like, struct perf_target target);

struct culprit {
    const char *cause;
    const char *remedy;
};

struct culprit contention_blame(const struct holders *holders, const struct access *access);
