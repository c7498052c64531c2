/* Adds frames up into one, whose interval is all of theirs. It adds what each interval counted, so
 * resets and restarts between them do not matter. Events are matched by name. One thread uses a
 * sum. */
#pragma once

#include "countertop/base/error.h"
#include "countertop/frame/frame.h"

struct sum;

/* NULL when memory runs out. */
struct sum *sum_new(void);
/* Accepts NULL. */
void sum_free(struct sum *sum);

bool sum_add(struct sum *sum, const struct frame *frame, struct error *err);

/* A key frame in which each count's delta and total are both the sum. A count that lacks a part of
 * the time is an estimate. A thread has a row for each user and cgroup that it had. Where thousands
 * have exited, the briefest are in `resting`, folded by name. NULL on failure, or if nothing was
 * added. */
const struct frame *sum_frame(const struct sum *sum, struct error *err);
