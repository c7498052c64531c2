/* A cursor in a list, and the window that keeps it in sight. A zeroed scroller is at the top. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/view/keys.h"

struct scroller {
    size_t cursor;
    size_t top;
    size_t page; /* the rows that were last drawn */
};

/* False if the action is no movement. */
bool scroller_move(struct scroller *scroller, enum action action, size_t count);
/* Moves the window, and the cursor with it. */
void scroller_scroll(struct scroller *scroller, ptrdiff_t rows, size_t count);
/* The place to the left or right, in a ring. */
size_t scroller_neighbour(size_t place, size_t count, enum action action);

/* Fits the window to the list, before drawing. Returns the end of the rows to draw. */
size_t scroller_settle(struct scroller *scroller, size_t count, int page);
