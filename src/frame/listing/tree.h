/* Makes a tree of a flat listing. */
#pragma once

#include "countertop/frame/listing.h"

enum {
    MAX_TREE_CLIMB = 256 /* ancestors of one row that are looked at */
};

/* Each entry holds what is its process's or cgroup's own. They are replaced by the rows of the
 * tree, in order, whose sums include all below them. False when memory runs out. */
bool tree_grow(struct listing *listing, const struct frame *frame, const struct thread_query *query,
               struct arena *arena);
