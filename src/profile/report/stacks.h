/* Call stacks merged into a tree, and the two ways to write it. The names belong to the session
 * that fed it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/call_tree.h"
#include "profile/symbols/session.h"

enum {
    MAX_STACK_DEPTH = 1280
};

/* Node 0 is the root, so that index 0 also means "none". Below it come the threads' names. */
struct stack_node {
    const char *name;
    const char *object; /* NULL for the root and for a thread */
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t depth;
    uint64_t own_samples; /* these two are of the stack that ends here */
    uint64_t own_weight;
    uint64_t samples; /* these two include those below */
    uint64_t weight;
};

struct stack_tree {
    VECTOR(struct call_stack) stacks; /* no two alike */
    struct string_pool frames;        /* of each stack, as bytes */
    struct hashmap index_of_stack;
    VECTOR(struct stack_node) nodes; /* once it is finished */
    uint64_t weight;                 /* also of what a filter left out */
    uint64_t first_period;
    bool periods_differ;
    bool is_time; /* weights are nanoseconds of waiting */
};

void stack_tree_init(struct stack_tree *tree);
void stack_tree_free(struct stack_tree *tree);

/* The sample's stack, without counting it. It may move at the next call. NULL when memory runs
 * out. */
struct call_stack *stack_tree_find(struct stack_tree *tree, struct session *session,
                                   const struct sample *sample);

/* Leaves the sample out if `filter` is neither NULL nor in one of its names. Both return false when
 * memory runs out. */
bool stack_tree_add(struct stack_tree *tree, struct session *session, const struct sample *sample,
                    const char *filter);
/* Makes the nodes, with children in the order of their names. Call it again after adding more. */
bool stack_tree_finish(struct stack_tree *tree);

/* The node after this one in a walk that visits parents first; 0 at the end. */
uint32_t stack_tree_next(const struct stack_tree *tree, uint32_t index, bool descend);

/* "thread;outermost;...;innermost COUNT" for each stack. It counts samples if all stand for the
 * same number of events, and else events or nanoseconds. */
void stack_tree_write_folded(const struct stack_tree *tree, struct buffer *out);

/* With `before`, which holds an earlier weight for each node, colours show the change. */
void stack_tree_write_svg(const struct stack_tree *tree, const uint64_t *before, const char *title,
                          const char *subtitle, struct buffer *out);
