/* What holds threads up, beyond what their counts say: CPU limits, and places in the kernel. */
#pragma once

#include "countertop/frame/listing.h"

/* Check `arena->failed`. */
struct holdup holdup_copy(struct arena *arena, const struct holdup *holdup);

/* The first holdup among the members of an entry that has a limit, or that has a function. NULL if
 * there is none. */
const struct holdup *holdup_by_limit(const struct frame *frame, const struct listing_entry *entry);
const struct holdup *holdup_in_kernel(const struct frame *frame, const struct listing_entry *entry);

/* The cgroup's own limit, or else the nearest above it; or NULL. */
const struct cpu_limit *cpu_limit_over(const struct frame *frame, const char *cgroup);

/* Gives the row of a cgroup its `throttled-time`, if that is counted. NULL when memory runs out. */
const struct row *row_with_throttling(const struct frame *frame, const struct row *row,
                                      const char *cgroup, struct arena *arena);
