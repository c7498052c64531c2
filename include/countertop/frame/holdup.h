/* What holds threads up, beyond what their counts say: CPU limits, and places in the kernel. */
#pragma once

#include "countertop/frame/listing.h"

/* Check `arena->failed`. */
struct holdup holdup_copy(struct arena *arena, const struct holdup *holdup);

/* The first holdup among the members of an entry that has a limit, or that has a function. NULL if
 * there is none. */
const struct holdup *holdup_by_limit(const struct frame *frame, const struct listing_entry *entry);
const struct holdup *holdup_in_kernel(const struct frame *frame, const struct listing_entry *entry);

/* The limit on that very cgroup, or NULL. */
const struct cpu_limit *cpu_limit_on(const struct frame *frame, const char *cgroup);
