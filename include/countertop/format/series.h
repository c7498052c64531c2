/* Counts by cgroup, process name, container or unit that only grow, for monitoring systems.
 *
 * Their number is capped. The busiest have the places, and the rest share one series. One that
 * loses its place leaves its counts to that one, so that the sum stays whole. One thread uses a
 * set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/frame/frame.h"

enum {
    DEFAULT_SERIES_LIMIT = 100
};

enum series_kind {
    SERIES_BY_CGROUP,
    SERIES_BY_PROCESS,
    SERIES_BY_CONTAINER,
    SERIES_BY_UNIT,
    SERIES_KIND_COUNT,
};

extern const char *const series_kind_names[SERIES_KIND_COUNT];

struct series_set;

/* NULL when memory runs out. */
struct series_set *series_set_new(enum series_kind kind, size_t limit);
/* Accepts NULL. */
void series_set_free(struct series_set *set);

/* Adds the threads that ran. False when memory runs out. */
bool series_set_follow(struct series_set *set, const struct frame *frame);

size_t series_count(const struct series_set *set);
/* Distinct, not empty, and without control characters. */
const char *series_name(const struct series_set *set, size_t index);
/* False if the event, which is named, was never counted for this series. */
bool series_total(const struct series_set *set, size_t index, const char *event, uint64_t *out);
