/* The stack of a thread that is blocked, read from outside without disturbing it. /proc gives root
 * the kernel's part, and whoever may trace the thread a few registers to unwind the rest from. */
#pragma once

#include "profile/symbols/session.h"

enum {
    BLOCKED_STACK_COPY = 64 << 10
};

/* Zeroed, it needs only the first two. Lack of memory shows in the session's `symbols.failed`. */
struct blocked_reader {
    struct session *session; /* its first event is sampled, and it knows the threads' mappings */
    bool unwinds;
    struct hashmap address_of_line; /* by its hash; most threads wait in the same few places */
    struct buffer text;
    struct buffer chain;
    uint64_t stack[BLOCKED_STACK_COPY / sizeof(uint64_t)];
};

void blocked_reader_free(struct blocked_reader *reader);

/* A call chain, which lasts until the next call. */
struct cursor blocked_stack_read(struct blocked_reader *reader, struct task_id task);
