/* Finds out the parent and the command line of each process that runs, and keeps them up to date in
 * a registry. What returns bool is false when memory runs out. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/registry.h"
#include "countertop/kernel/kernel.h"
#include "sampler/identity/process_reader.h"

struct processes {
    const struct scope *scope;
    bool command_lines;
    struct registry *registry; /* set before the first interval ends */
    struct process_reader reader;
    struct hashmap watches;                /* by pid */
    VECTOR(struct process_question) heirs; /* forked before the parent's command line was known */
    uint64_t interval;
    size_t reported_bytes; /* in this interval */
};

void processes_init(struct processes *processes, const struct kernel *kernel,
                    const struct scope *scope, bool command_lines);
void processes_free(struct processes *processes);

/* Whether this interval has had so many reports that further ones are dropped. */
bool processes_are_flooded(const struct processes *processes);
bool processes_take_report(struct processes *processes, const struct trace_process *report);
/* Such a one is its own process and has no command line, so nothing need be read. */
bool processes_take_kernel_thread(struct processes *processes, const struct thread_identity *who);
/* Learns what it can of the processes whose threads the draft has. */
bool processes_update(struct processes *processes, const struct frame *draft);
