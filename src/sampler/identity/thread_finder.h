/* Lists a scope's threads through /proc, for the providers that have no better way. */
#pragma once

#include <stdbool.h>

#include "countertop/kernel/scope.h"
#include "sampler/notes.h"

/* A zeroed one has not looked yet. */
struct thread_finder {
    task_list tasks;
    uint64_t round;
    uint64_t last_pid;
    uint32_t skipped;
    bool ids_moved; /* threads that might be in the scope were born before the last look */
    bool stale;     /* set it to have the next look taken in any case */
    bool failed;    /* the last look gave only a part of the list */
};

/* Lists the scope's threads again, unless none can have joined it. True if it did. */
bool thread_finder_look(struct thread_finder *finder, const struct scope *scope,
                        struct notes *notes);
void thread_finder_free(struct thread_finder *finder);
