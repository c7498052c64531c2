/* The `throttled-time` of groups of cgroups. It belongs to limits and not to threads, so it cannot
 * be summed from rows: a group has that of each limit on or above any of its cgroups, once. */
#pragma once

#include "countertop/base/hashmap.h"
#include "countertop/frame/frame.h"

struct throttling {
    const struct frame *frame;
    int event;
    struct hashmap limits;  /* by the hash of the cgroup; empty unless the event is counted */
    struct hashmap counted; /* the pairs of a group and a limit */
    struct hashmap sums;    /* by group */
    bool failed;
};

struct throttling throttling_begin(const struct frame *frame);
/* False if memory ran out at any time. */
bool throttling_end(struct throttling *throttling);

static inline bool throttling_is_counted(const struct throttling *throttling)
{
    return throttling->limits.count;
}

/* The caller numbers the groups as it likes. */
void throttling_join(struct throttling *throttling, uint64_t group, const char *cgroup);

/* NULL if the group is under no limit. */
const struct count *throttling_of(const struct throttling *throttling, uint64_t group);
/* The group's row with that count added, if it has one. Check `arena->failed`. */
const struct row *throttling_add_to(const struct throttling *throttling, uint64_t group,
                                    const struct row *row, struct arena *arena);
