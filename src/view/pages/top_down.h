/* The page with one row's top-down tree: what its keys and its drawing share. */
#pragma once

#include "countertop/frame/top_down.h"
#include "view/state.h"

struct node_row {
    const struct tree_node *node;
    bool open;
};

typedef VECTOR(const char *) node_names;

struct top_down {
    bool shown;
    int32_t pid; /* of the subject, if that is a thread */

    struct arena names;
    node_names opened; /* their children are counted for us */
    node_names closed; /* their children are hidden, even if they are counted */
    bool changed;      /* since the last command */

    /* The cursor is on this node; or, while following, on the bottleneck below it. NULL is the top.
     */
    const char *anchor;
    bool following;
    size_t placed; /* where that put the cursor */
    struct scroller scroller;

    /* In the derived arena. */
    struct node_row *rows;
    size_t count;
    bool subject_ran;
};

void draw_top_down(struct view *view, struct grid *grid, const struct layout *layout);
