/* The functions that one thread spends a counter in, with their callers. */
#pragma once

#include <stdint.h>

#include "countertop/base/arena.h"

struct view;

struct caller_row {
    const char *name;
    uint64_t samples;
};

struct function_row {
    const char *name;
    const char *object;
    uint64_t samples;
    struct caller_row *callers;
    size_t caller_count;
};

/* Whoever samples fills this in; what is not in its arena must last while it is on the screen. */
struct function_report {
    struct arena arena;
    const char *event;
    const char *note;
    uint64_t samples, lost, throttled;
    struct function_row *functions; /* most samples first */
    size_t count;
};

/* NULL unless a thread's functions are on the screen. */
const struct function_report *view_functions(const struct view *view);
/* Takes the report over. The cursor stays on its function, unless it is on the first row. */
void view_show_functions(struct view *view, const struct function_report *report);
