/* Time in frames of the past, where the clock may have been set back.
 *
 * An era is a stretch in which the clock ran forwards. Each has a shift that lays it after the one
 * before. A moment is a wall time plus its era's shift, so moments keep the order of the frames.
 * The first era has no shift, and mostly there is no other. */
#pragma once

#include "countertop/base/vector.h"
#include "countertop/frame/frame.h"

struct era {
    uint64_t first_ns, last_ns; /* wall times of frames */
    uint64_t shift_ns;
};

/* Moments, both included. */
struct range {
    uint64_t first_ns, last_ns;
};

typedef VECTOR(struct range) ranges;

/* Zeroed at first. Asking anything of them needs at least one era. */
struct eras {
    VECTOR(struct era) list;
    ranges gaps; /* within an era, from one frame to the next; not all may be known */
};

static inline uint64_t frame_moment(const struct frame *frame)
{
    return frame->time_ns + frame->shift_ns;
}

/* Takes in the next frames' times, with a new era if they go back. False when memory runs out. */
bool eras_add(struct eras *eras, uint64_t first_ns, uint64_t last_ns);
/* Before that, if frames are missing before those. */
bool eras_add_gap(struct eras *eras, uint64_t next_ns);
void eras_free(struct eras *eras);

bool eras_in_gap(const struct eras *eras, uint64_t moment_ns);
struct range eras_range(const struct eras *eras);
/* The last era that has begun by then, else the first. */
const struct era *eras_find(const struct eras *eras, uint64_t moment_ns);
uint64_t eras_wall_time(const struct eras *eras, uint64_t moment_ns);

/* The frame with that shift, in exchange for the caller's reference. NULL when memory runs out. */
const struct frame *frame_shifted(const struct frame *frame, uint64_t shift_ns);
