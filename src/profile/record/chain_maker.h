/* Turns the copy of a stack in each sample into an ordinary call chain, so that a recording is
 * small and holds no program's memory. Lack of memory shows in `out->failed`. */
#pragma once

#include "countertop/base/buffer.h"
#include "profile/record/sampling_plan.h"
#include "profile/symbols/session.h"

/* A session that knows the plan's events, and learns of tasks and their code. NULL when memory runs
 * out. */
struct session *chain_maker_open(const struct sampling_plan *plan);

/* Learns of tasks and mappings from the records at `start` and after. None may be a sample. */
void chain_maker_follow(struct session *session, struct buffer *out, size_t start);

/* Appends a sample of the plan's `event`, with its chain in place of its registers and stack. */
void chain_maker_convert(struct session *session, size_t event,
                         const struct perf_event_header *header, struct buffer *out);
