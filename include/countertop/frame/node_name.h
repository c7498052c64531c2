/* Intel, Linux and our sets spell one node of the top-down tree in three ways: Memory_Bound,
 * tma_memory_bound and memory-bound. A hybrid's may have its core type behind it. */
#pragma once

#include <stdbool.h>

struct node_key {
    char text[128];
};

/* Our spelling, without the core type. */
struct node_key node_key(const char *name);

/* ".cpu_atom" or its like; else "". */
const char *node_core_type(const char *name);

/* Whether `name` is what `wanted` means: the same key, and its core type or none. */
bool node_answers_to(const char *name, const char *wanted);
