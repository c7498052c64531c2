/* The events and metrics of all the frames in a sum, in the order in which they first came.
 * Zeroed at first. */
#pragma once

#include "countertop/base/error.h"
#include "countertop/base/vector.h"
#include "countertop/frame/frame.h"

struct sum_event {
    struct event_info info;
    uint64_t frames;       /* in which it was counted */
    uint64_t split_frames; /* and split by thread */
    uint64_t counted_ns;
};

struct sum_columns {
    struct arena texts;
    VECTOR(struct sum_event) events;
    VECTOR(struct metric_info) metrics;
    size_t split_count;
    const struct schema *schema; /* of the last frame */
    VECTOR(size_t) places;       /* of that schema's events, in `events` */
};

bool sum_columns_follow(struct sum_columns *columns, const struct frame *frame, struct error *err);
/* A new reference, or NULL. */
const struct schema *sum_columns_schema(const struct sum_columns *columns, struct error *err);
void sum_columns_free(struct sum_columns *columns);
