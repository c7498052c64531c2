/* The functions that one thread spends a counter in, with their callers. A zeroed list is empty. */
#pragma once

#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/vector.h"
#include "countertop/view/grid.h"
#include "countertop/view/scroller.h"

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

/* Whoever samples fills this in; its arena holds all that it points to. */
struct function_report {
    struct arena arena;
    const char *event;
    const char *note;
    uint64_t samples, lost, throttled;
    struct function_row *functions; /* most samples first */
    size_t count;
};

struct function_list {
    struct function_report report;
    struct scroller scroller;
};

void function_list_free(struct function_list *list);

/* Takes the report over. The cursor stays on its function, unless it is on the first row. */
void function_list_update(struct function_list *list, const struct function_report *report);

/* Returns the lines that the functions took, which start at `scroller.top`. */
struct band function_list_draw(struct function_list *list, struct grid *grid, struct band band);
