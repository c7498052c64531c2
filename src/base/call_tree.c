/* No tree is built. Each stack has a marker on one of its frames, and opening a row moves the
 * markers under it one frame on and sorts them into the rows below. */
#include "countertop/base/call_tree.h"

#include "countertop/base/hashmap.h"
#include "countertop/base/macros.h"

struct marker {
    uint32_t stack;
    uint16_t frame;
    bool from_innermost;
    uint32_t next; /* under the same row; 0 for none */
};

struct branch {
    struct call_row row;
    uint64_t rank;
    uint32_t first_marker;
};

struct lister {
    const struct call_query *query;
    VECTOR(struct marker) markers;
    call_rows *out;
};

static struct hashmap new_level(void)
{
    return HASHMAP_OF(uintptr_t, struct branch);
}

static bool is_last(const struct lister *lister, struct marker marker)
{
    return lister->query->direction == BY_CALLEES
               ? marker.frame == 0
               : marker.frame + 1U == lister->query->stacks[marker.stack].depth;
}

static bool place_marker(struct lister *lister, struct hashmap *level, uint32_t index)
{
    struct marker *marker = &lister->markers.items[index];
    const struct call_stack *stack = &lister->query->stacks[marker->stack];
    const struct function *function = stack->frames[marker->frame];
    struct branch *branch = hashmap_put(level, &(uintptr_t){(uintptr_t)function}, NULL);

    if (!branch)
        return false;
    /* A recursive function is taken where it is innermost. */
    if (branch->first_marker && lister->markers.items[branch->first_marker].stack == marker->stack)
        return true;
    marker->next = branch->first_marker;
    branch->first_marker = index;
    branch->row.function = function;
    branch->row.total += stack->weight;
    branch->row.self += marker->from_innermost || !marker->frame ? stack->weight : 0;
    branch->row.has_children |= !is_last(lister, *marker);
    branch->rank = lister->query->direction == BY_CALLERS ? branch->row.self : branch->row.total;
    return true;
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = left;
    const struct branch *b = right;
    const int by_weight = COMPARE(b->rank, a->rank) ?: COMPARE(b->row.total, a->row.total);
    const int by_name = by_weight ?: strcmp(a->row.function->name, b->row.function->name);

    return by_name ?: strcmp(a->row.function->object, b->row.function->object);
}

static bool list_level(struct lister *lister, struct hashmap *level, uint64_t path, uint32_t depth);

static bool list_children(struct lister *lister, const struct branch *parent)
{
    struct hashmap level = new_level();
    bool ok = true;

    for (uint32_t at = parent->first_marker, next; ok && at; at = next) {
        struct marker *marker = &lister->markers.items[at];

        next = marker->next;
        if (is_last(lister, *marker))
            continue;
        marker->frame =
            (uint16_t)(marker->frame + (lister->query->direction == BY_CALLERS ? 1 : -1));
        ok = place_marker(lister, &level, at);
    }
    return list_level(lister, &level, parent->row.path, parent->row.depth + 1) && ok;
}

/* Frees the level. */
static bool list_level(struct lister *lister, struct hashmap *level, uint64_t path, uint32_t depth)
{
    AUTO(vector_free) VECTOR(struct branch) branches = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < level->count; i++)
        ok = VECTOR_PUSH(&branches, *(const struct branch *)hashmap_value_at(level, i));
    hashmap_free(level);
    VECTOR_SORT(&branches, compare_branches);
    VECTOR_FOR_EACH (branch, &branches) {
        struct call_row *row = &branch->row;
        const uint64_t step[] = {path, (uintptr_t)row->function};

        row->path = hash_bytes(step, sizeof step);
        row->depth = depth;

        const enum call_verdict verdict = lister->query->judge(row, lister->query->context);
        row->is_open = row->has_children && verdict == CALL_OPEN;
        if (ok && verdict != CALL_HIDDEN)
            ok = VECTOR_PUSH(lister->out, *row) && (!row->is_open || list_children(lister, branch));
    }
    return ok;
}

bool call_tree_list(const struct call_query *query, call_rows *out)
{
    struct lister lister = {query, .out = out};
    struct hashmap level = new_level();
    bool ok = VECTOR_PUSH(&lister.markers, (struct marker){0});

    out->count = 0;
    for (uint32_t i = 0; i < query->count; i++) {
        const struct call_stack *stack = &query->stacks[i];

        for (uint32_t frame = query->direction == BY_CALLERS ? 0 : stack->depth - 1;
             ok && stack->weight && frame < stack->depth; frame++)
            ok = VECTOR_PUSH(&lister.markers, (struct marker){i, (uint16_t)frame, !frame, 0}) &&
                 place_marker(&lister, &level, (uint32_t)lister.markers.count - 1);
    }
    ok = list_level(&lister, &level, query->direction, 0) && ok;
    VECTOR_FREE(&lister.markers);
    return ok;
}
