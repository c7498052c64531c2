/* The top-down tree of one row: the schema's nodes with their values, and what they say. */
#pragma once

#include "countertop/base/number.h"
#include "countertop/frame/frame.h"

/* Why a share is not to be trusted. It is shown as it is, with a mark. */
enum doubt {
    DOUBT_NONE,
    DOUBT_RANGE,   /* below 0% or above 100% */
    DOUBT_CLAMPED, /* it would be, but for the vendor's formula */
    DOUBT_SUM,     /* it and its siblings do not add up to their parent, or to 100% */
    DOUBT_COUNT,
};
extern const char *const doubt_names[DOUBT_COUNT];
extern const char *const doubt_texts[DOUBT_COUNT];

struct tree_node {
    uint32_t metric;
    const struct metric_label *label;
    const struct tree_node *parent; /* NULL at level 1, or if the parent is not counted */
    size_t children;                /* that are counted; each follows with its own */

    struct value share; /* in percent */
    double coverage;    /* of the input that was counted least, 0 to 1; or NAN */
    enum doubt doubt;
    bool high;    /* past its threshold */
    bool on_path; /* to the bottleneck: the largest of the high nodes, from level 1 down */
};

/* The schema's `node_count` nodes, in its order. NULL when memory runs out. */
struct tree_node *top_down_of(const struct frame *frame, const struct row *row, bool totals,
                              struct arena *arena);

/* "~12.5", to a tenth of a point; or "?", "-" or "none". */
struct short_number tree_share_text(const struct tree_node *node);
