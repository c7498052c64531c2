/* The past of the selected row and counter. Every function takes a prepared view. */
#pragma once

#include "view/state.h"

/* What is graphed: the selected row; without one, what was zoomed into, or `all`. */
const struct listing_key *series_subject(struct view *view);

/* Its row in a frame; NULL if it has none. Sums go in `arena`. */
const struct row *series_row(struct view *view, const struct frame *frame, bool totals,
                             struct arena *arena);

/* The same, but threads that did not run have a row of zeros. */
const struct row *series_row_or_rest(struct view *view, const struct frame *frame, bool totals,
                                     struct arena *arena);

/* Its rate in any frame. */
struct value series_value_in(struct view *view, const struct frame *frame);

/* Its rate at a position in the history. Each is worked out once, until series_forget(). */
struct value series_value(struct view *view, uint64_t position);
void series_forget(struct view *view);

struct stretch {
    uint64_t first, end;
};

/* The positions that a graph of so many points covers. Call it before asking for values. */
struct stretch series_stretch(struct view *view, int points);
/* Likewise for all of the history. */
struct stretch series_whole_stretch(struct view *view);

/* False if the stretch has no value. An interval that a key cut short counts only if it is alone.
 */
bool series_peak(struct view *view, struct stretch stretch, uint64_t *position);
