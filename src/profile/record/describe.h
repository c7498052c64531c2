/* The records that a recording starts with, which say what the kernel will not. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"
#include "countertop/kernel/scope.h"
#include "profile/record/sampling_plan.h"

void describe_events(const struct sampling_plan *plan, struct buffer *out);

/* The extras that say how to read the samples. */
void describe_sampling(const struct sampling_plan *plan, struct buffer *out);

/* The formats of the plan's tracepoints, if it has any. perf refuses a file that lacks them. */
bool describe_tracepoints(const struct sampling_plan *plan, struct buffer *out, struct error *err);

/* The host, its kernel and its processor, and how the recording came about. `study` may be NULL. */
void describe_machine(const struct sampling_plan *plan, const struct scope *scope,
                      const char *command_line, const char *study, struct buffer *out);

/* Where its code is, unless that is hidden. */
void describe_kernel(struct buffer *out);

/* Those that were loaded after the one of `last_id`, which it moves on. Without root, none. */
void describe_bpf_programs(uint32_t *last_id, struct buffer *out);

/* The names and mappings of the tasks that are in the scope now. */
void describe_tasks(const struct sampling_plan *plan, const struct scope *scope,
                    struct buffer *out);

/* For a plan that times waits: a sample and a switch, if the thread is blocked already. */
struct blocked_reader;
bool describe_wait(const struct sampling_plan *plan, const struct scope *scope,
                   struct blocked_reader *reader, struct task_id task, struct buffer *out);

/* For such a plan: a record that only tells the time, up to which the open waits have lasted. */
void describe_time(const struct sampling_plan *plan, uint64_t time, struct buffer *out);
