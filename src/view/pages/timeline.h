/* The page with one column of `all` across the whole past, shared by its two files. */
#pragma once

#include "view/state.h"

/* Its bins are in view->timeline. */
struct timeline {
    struct range range; /* of the past, when it was last looked at */
    uint64_t cursor_ns;
    uint64_t zoom_ns; /* the length of a bin; 0 to fit all of the past */
    uint64_t first_ns;
    uint64_t moves; /* of the view, which the cursor has followed */
    int width, height;
};

/* The shortest length that people count in which is above `ns`, or the longest below. 0 if there is
 * none. */
uint64_t round_length_above(uint64_t ns);
uint64_t round_length_below(uint64_t ns);

size_t timeline_cursor_bin(const struct view *view);
void draw_timeline(struct view *view, struct grid *grid, const struct layout *layout);
