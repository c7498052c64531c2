/* Turns the copy of a stack in each sample into an ordinary call chain, so that a recording is
 * small and holds no program's memory. Lack of memory shows in `out->failed`. */
#pragma once

#include "countertop/base/buffer.h"
#include "profile/record/sampling_plan.h"

struct chain_maker;

/* NULL when memory runs out. */
struct chain_maker *chain_maker_open(const struct sampling_plan *plan);

/* Accepts NULL. */
void chain_maker_close(struct chain_maker *maker);

/* Learns of tasks and mappings from the records at `start` and after. None may be a sample. */
void chain_maker_follow(struct chain_maker *maker, struct buffer *out, size_t start);

/* What it knows of tasks and their code. */
struct session *chain_maker_session(const struct chain_maker *maker);

/* Appends a sample of the plan's `event`, with its chain in place of its registers and stack. */
void chain_maker_convert(struct chain_maker *maker, size_t event,
                         const struct perf_event_header *header, struct buffer *out);
