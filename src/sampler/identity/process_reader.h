/* Reads processes' files in /proc on another thread. A process can keep that thread waiting for
 * good, and is then left to it while a new thread reads the others. */
#pragma once

#include <stdbool.h>

#include "countertop/kernel/kernel.h"

struct process_question {
    pid_t pid;
    uint64_t start_ns;   /* it had started by then */
    uint64_t known_line; /* a hash, or 0. One that still has this line is not `found` again */
};

struct process_answer {
    struct process_question question;
    bool found;
    struct task_stat stat;
    char *command_line; /* NULL if it has none, or that was not read */
};

typedef VECTOR(struct process_question) process_questions;

/* Set the first two in a zeroed one. */
struct process_reader {
    const struct kernel *kernel;
    bool command_lines;

    struct lookups *lookups;
    struct process_lookup *pending; /* or NULL */
    size_t progress;                /* of that, when it last moved */
    uint64_t moved_ns;
    process_questions stuck; /* each holds a thread */
};

void process_reader_free(struct process_reader *reader);

/* For a reader with nothing pending. False if it has no memory or thread for them. */
bool process_reader_ask(struct process_reader *reader, const process_questions *questions);

/* Visits the answers if they are in within that time. If they never will be, it visits none, and
 * nothing is pending any more. */
typedef void answer_visitor(void *context, const struct process_answer *answer);
void process_reader_take(struct process_reader *reader, int patience_ms, answer_visitor *visit,
                         void *context);
