/* Whether a pane is a tree, what is folded there, and the lines that join its rows. */
#pragma once

#include "countertop/base/vector.h"
#include "countertop/frame/listing.h"
#include "countertop/view/grid.h"

/* A zeroed one is not shown, and has nothing folded. */
struct tree_view {
    bool shown;
    enum thread_grouping grouping_before;
    size_t levels; /* these two as in `struct folding` */
    VECTOR(struct listing_key) exceptions;
    struct arena names; /* of those */
};

struct folding tree_view_folding(const struct tree_view *tree);
/* Folds the branch or unfolds it. Without memory it stays as it is. */
void tree_view_toggle(struct tree_view *tree, const struct listing_key *branch);
/* Unfolds all, and so frees what it holds. */
void tree_view_unfold(struct tree_view *tree);

/* Draws what leads to a row's name, leaving out the first `skipped` levels. */
void tree_view_draw_rails(struct pen *pen, const struct tree_place *place, uint32_t skipped);
