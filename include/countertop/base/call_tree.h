/* Call stacks as the rows of a tree, for the screen and for reports. */
#pragma once

#include <stdint.h>

#include "countertop/base/function.h"
#include "countertop/base/vector.h"

struct call_stack {
    const char *thread;
    const struct function *const *frames; /* the innermost first; at least one */
    uint32_t depth;
    uint64_t samples;
    uint64_t weight; /* the events, or the time, that they stand for */
};

enum call_direction {
    BY_CALLERS, /* every function, and below each those that called it */
    BY_CALLEES, /* the outermost functions, and below each those that it called */
};

/* `total` is the weight of the stacks that have the row's path. `self` is the part that ends in the
 * innermost function of that path, which by callers is the one at the top. Recursion counts once.
 */
struct call_row {
    const struct function *function;
    uint64_t path; /* tells the row from all others, also in a later listing */
    uint64_t self;
    uint64_t total;
    uint32_t depth;
    bool has_children;
    bool is_open;
};
typedef VECTOR(struct call_row) call_rows;

enum call_verdict {
    CALL_HIDDEN,
    CALL_CLOSED,
    CALL_OPEN,
};

struct call_query {
    const struct call_stack *stacks;
    size_t count;
    enum call_direction direction;
    enum call_verdict (*judge)(const struct call_row *row, void *context);
    void *context;
};

/* Replaces `out`. Parents come before their children, and heavier siblings first. False when memory
 * runs out. */
bool call_tree_list(const struct call_query *query, call_rows *out);
