#include "frame/listing/tree.h"

#include <string.h>

#include "countertop/base/hashmap.h"
#include "countertop/frame/process.h"
#include "countertop/frame/throttling.h"
#include "frame/listing/row_sum.h"

/* Exited children that took less than this are summed by name. */
#define BRIEF_NS (100 * NS_PER_MS)

enum {
    MAX_DEPTH = 62 /* what lies deeper is shown at this depth */
};

struct node {
    struct tree_place place;
    struct listing_entry entry;
    struct row_sum sum;
    struct node *parent;
    struct node *older; /* made before it, as its parent was */
    struct node *first_child, *next_sibling;
    struct node *twin; /* the exited child that stands for it too, or NULL */
};

/* A name is known by its 64-bit hash. */
struct node_key {
    uint64_t kind;
    uint64_t process; /* its address */
    uint64_t name;
};

struct tree {
    const struct frame *frame;
    const struct thread_query *query;
    struct arena *arena;
    struct hashmap nodes;
    struct throttling throttling; /* by the address of the node */
    struct node *newest;
    size_t count;
};

/* Where the node with that key is kept; NULL when memory runs out. */
static struct node **find_slot(struct tree *tree, enum entry_kind kind,
                               const struct process *process, const char *name, size_t length)
{
    const struct node_key key = {kind, (uintptr_t)process, hash_bytes(name, length)};
    struct node **slot = (struct node **)hashmap_put(&tree->nodes, &key, NULL);

    tree->arena->failed |= !slot;
    return slot;
}

static struct node *add_node(struct tree *tree, struct node *parent, struct listing_entry entry)
{
    struct node *node = ARENA_NEW(tree->arena, struct node, 1);

    if (!node)
        return NULL;
    if (parent && parent->place.depth == MAX_DEPTH)
        parent = parent->parent;
    *node = (struct node){.entry = entry, .parent = parent, .older = tree->newest};
    if (parent) {
        node->place.depth = parent->place.depth + 1;
        parent->place.has_children = true;
    }
    tree->count++;
    return tree->newest = node;
}

/* The climb is bounded, as a damaged log can make a process its own ancestor. */
static struct node *process_node(struct tree *tree, const struct process *process, int climb)
{
    struct node **slot = process && climb ? find_slot(tree, ENTRY_BRANCH, process, "", 0) : NULL;

    if (!slot || *slot)
        return slot ? *slot : NULL;

    struct node *parent = process_node(tree, frame_find_parent(tree->frame, process), climb - 1);
    slot = find_slot(tree, ENTRY_BRANCH, process, "", 0);
    if (slot && !*slot)
        *slot = add_node(tree, parent,
                         (struct listing_entry){.id = process->pid,
                                                .name = process->name,
                                                .exited = process->exited,
                                                .kind = ENTRY_BRANCH,
                                                .process = process});
    return slot ? *slot : NULL;
}

static struct node *cgroup_node(struct tree *tree, const char *path, size_t length, int climb)
{
    struct node **slot = climb ? find_slot(tree, ENTRY_CGROUP_BRANCH, NULL, path, length) : NULL;

    if (!slot || *slot)
        return slot ? *slot : NULL;

    const char *slash = length > 1 ? memrchr(path, '/', length) : NULL;
    struct node *parent =
        slash ? cgroup_node(tree, path, MAX((size_t)(slash - path), 1), climb - 1) : NULL;
    const char *name = arena_strndup(tree->arena, path, length);

    slot = name ? find_slot(tree, ENTRY_CGROUP_BRANCH, NULL, path, length) : NULL;
    if (slot)
        *slot = add_node(
            tree, parent,
            (struct listing_entry){.id = NO_ID, .name = name, .kind = ENTRY_CGROUP_BRANCH});
    return slot ? *slot : NULL;
}

static void add_counts(struct tree *tree, struct node *node, const struct row *row,
                       uint32_t members)
{
    if (row)
        row_sum_add(&node->sum, row, tree->frame->schema, tree->arena);
    node->entry.members += members;
}

static void plant(struct tree *tree, const struct listing_entry *entry)
{
    struct node *node = entry->kind == ENTRY_CGROUP
                            ? cgroup_node(tree, entry->name, strlen(entry->name), MAX_TREE_CLIMB)
                            : process_node(tree, entry->process, MAX_TREE_CLIMB);

    if (!node || entry->kind == ENTRY_EXITED_CHILDREN) {
        node = add_node(tree, node, *entry);
        if (node)
            node->sum.row = entry->row;
        return;
    }
    node->entry.thread = entry->thread;
    node->entry.mixed = entry->mixed;
    add_counts(tree, node, entry->row, entry->members);
    for (; node && entry->kind == ENTRY_CGROUP && !tree->query->cpus; node = node->parent)
        throttling_join(&tree->throttling, (uintptr_t)node, entry->name);
}

static bool is_brief_child(const struct tree *tree, const struct node *node)
{
    const struct thread_query *query = tree->query;
    const struct listing_key key = listing_key_of(&node->entry);

    if (node->entry.kind != ENTRY_BRANCH)
        return node->entry.kind == ENTRY_EXITED_CHILDREN;
    return query->fold_exited && node->entry.exited && !node->place.has_children && node->sum.row &&
           (query->order.basis.totals ? node->sum.row->busy.total : node->sum.row->busy.delta) <
               BRIEF_NS &&
           !(query->apart && listing_key_equal(query->apart, &key));
}

static void join_brief_children(struct tree *tree)
{
    for (struct node *node = tree->newest; node; node = node->older) {
        const struct process *above = node->parent ? node->parent->entry.process : NULL;
        struct node **first = is_brief_child(tree, node)
                                  ? find_slot(tree, ENTRY_EXITED_CHILDREN, above, node->entry.name,
                                              strlen(node->entry.name))
                                  : NULL;

        if (!first)
            continue;
        if (!*first) {
            *first = node;
            continue;
        }
        node->twin = *first;
        add_counts(tree, *first, node->sum.row, node->entry.members);
        listing_mix(&(*first)->entry, &node->entry);
        (*first)->entry.kind = ENTRY_EXITED_CHILDREN;
        (*first)->entry.id = NO_ID;
        (*first)->entry.process = above;
    }
}

/* A node comes before its parent here, so its sum is whole when it is passed on. */
static void sum_up(struct tree *tree, struct listing *listing)
{
    for (struct node *node = tree->newest; node; node = node->older) {
        if (node->twin || !node->sum.row)
            continue;
        if (node->parent)
            add_counts(tree, node->parent, node->sum.row, node->entry.members);
        node->entry.row =
            throttling_add_to(&tree->throttling, (uintptr_t)node, node->sum.row, tree->arena);
        node->entry.tree = &node->place;
        listing->entries[listing->matched++] = node->entry;
    }
}

/* Puts the children of each node in the order of the listing, and returns the first root. */
static struct node *link_siblings(const struct listing *listing)
{
    struct node *roots = NULL;

    for (size_t i = listing->matched; i--;) {
        struct node *node =
            CONTAINER_OF(UNCONST(struct tree_place, listing->entries[i].tree), struct node, place);
        struct node **first = node->parent ? &node->parent->first_child : &roots;

        node->next_sibling = *first;
        *first = node;
    }
    return roots;
}

static bool is_folded(const struct folding *folding, const struct node *node)
{
    const struct listing_key key = listing_key_of(&node->entry);
    const bool usually = folding->levels && node->place.depth + 1 >= folding->levels;

    return FIND(other, folding->exceptions, folding->exception_count,
                listing_key_equal(other, &key))
               ? !usually
               : usually;
}

static void list_nodes(const struct tree *tree, struct node *node, uint64_t rails,
                       struct listing *out)
{
    for (; node; node = node->next_sibling) {
        node->place.rails = rails | (uint64_t)(node->next_sibling != NULL) << node->place.depth;
        node->place.folded = node->first_child && is_folded(&tree->query->folding, node);
        node->entry.weight = -(double)out->matched;
        out->entries[out->matched++] = node->entry;
        if (!node->place.folded)
            list_nodes(tree, node->first_child, node->place.rails, out);
    }
}

bool tree_grow(struct listing *listing, const struct frame *frame, const struct thread_query *query,
               struct arena *arena)
{
    struct tree tree = {frame, query, arena, .nodes = HASHMAP_OF(struct node_key, struct node *),
                        .throttling = throttling_begin(frame)};
    struct ordering order = query->order;

    for (size_t i = 0; i < listing->matched; i++)
        plant(&tree, &listing->entries[i]);
    join_brief_children(&tree);
    hashmap_free(&tree.nodes);
    *listing = (struct listing){.entries = ARENA_NEW(arena, struct listing_entry, tree.count)};
    if (!arena->failed)
        sum_up(&tree, listing);
    if (!throttling_end(&tree.throttling) || arena->failed)
        return false;
    order.limit = 0;
    listing_order(listing, frame, &order);

    struct node *roots = link_siblings(listing);
    listing->matched = 0;
    list_nodes(&tree, roots, 0, listing);
    listing->count =
        query->order.limit ? MIN(query->order.limit, listing->matched) : listing->matched;
    return !arena->failed;
}
