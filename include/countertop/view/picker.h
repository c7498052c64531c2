/* A list to search and choose from: events, sets. A zeroed picker is empty. */
#pragma once

#include "countertop/base/arena.h"
#include "countertop/base/vector.h"
#include "countertop/view/line.h"
#include "countertop/view/scroller.h"

struct choice {
    const char *name;
    const char *source; /* may be empty */
    const char *description;
    const char *alias; /* another name to find it by; may be empty */
};

struct picker {
    struct arena arena;
    VECTOR(struct choice) choices;
    struct typed_line query;
    VECTOR(size_t) matches; /* best first; after them comes the query as it was typed */
    struct scroller scroller;
};

/* Leaves it empty and usable. */
void picker_free(struct picker *picker);

/* Copies the choice. False when memory runs out. */
bool picker_add(struct picker *picker, const struct choice *choice);

/* Takes movement, typing, and Tab, which copies the selected name to the query. */
void picker_handle(struct picker *picker, uint32_t key);
size_t picker_count(const struct picker *picker);

/* NULL if there is nothing to choose. */
const char *picker_chosen(const struct picker *picker);

/* Returns the lines that the list took, which start at `scroller.top`. */
struct band picker_draw(struct picker *picker, struct grid *grid, struct band band);
