/* What a frame tells of its threads' processes and containers, once for all of their rows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/clock.h"
#include "countertop/frame/frame.h"

enum {
    MAX_ANCESTORS = 64 /* that are kept for the sake of one process */
};

/* /proc gives a start in ticks and BPF exactly, so starts are compared in ticks. */
static inline uint64_t start_tick(uint64_t start_ns)
{
    return start_ns / (10 * NS_PER_MS);
}

/* The process that had this id at that time, such as a thread's start; or NULL. */
const struct process *frame_find_process(const struct frame *frame, int32_t pid, uint64_t at_ns);
const struct process *frame_process_of(const struct frame *frame,
                                       const struct thread_identity *who);
const struct process *frame_find_parent(const struct frame *frame, const struct process *child);
/* The order of a frame's processes, for qsort(). */
int process_compare(const void *left, const void *right);

/* A new reference to the same frame without any command line; NULL when memory runs out. `*bare`
 * starts as NULL, and holds a reference to the schema that such frames share. */
const struct frame *frame_without_command_lines(const struct frame *frame,
                                                const struct schema **bare);

/* Appends arguments that each end with a NUL as one line of valid UTF-8. More than
 * MAX_COMMAND_LINE bytes are cut there, and the line then ends with "...". */
void command_line_write(struct buffer *out, const char *arguments, size_t length);
