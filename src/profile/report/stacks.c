#include "profile/report/stacks.h"

#include "countertop/base/macros.h"
#include "countertop/base/text.h"

struct child_key {
    uint64_t parent;
    uint64_t name; /* its address */
};

struct stack_key {
    const char *thread;
    const void *frames;
};

void stack_tree_init(struct stack_tree *tree)
{
    *tree = (struct stack_tree){.index_of_stack = HASHMAP_OF(struct stack_key, size_t)};
}

void stack_tree_free(struct stack_tree *tree)
{
    VECTOR_FREE(&tree->stacks);
    VECTOR_FREE(&tree->nodes);
    hashmap_free(&tree->index_of_stack);
    string_pool_free(&tree->frames);
}

struct call_stack *stack_tree_find(struct stack_tree *tree, struct session *session,
                                   const struct sample *sample)
{
    const struct function *frames[MAX_STACK_DEPTH];
    const size_t depth = session_stack(session, sample, frames, MAX_STACK_DEPTH);
    const struct stack_key key = {
        tasks_name(&session->tasks, sample->tid),
        string_pool_intern_bytes(&tree->frames, (const char *)frames, depth * sizeof(void *))};
    bool added;
    size_t *index = key.frames && VECTOR_RESERVE(&tree->stacks, tree->stacks.count + 1)
                        ? hashmap_put(&tree->index_of_stack, &key, &added)
                        : NULL;

    tree->is_time = recorded_event_is_wait(&session->recording, sample->event);
    if (!index)
        return NULL;
    if (added) {
        *index = tree->stacks.count++;
        tree->stacks.items[*index] =
            (struct call_stack){key.thread, key.frames, .depth = (uint32_t)depth};
    }
    return &tree->stacks.items[*index];
}

static bool mentions(const struct call_stack *stack, const char *filter)
{
    return FIND(frame, stack->frames, stack->depth, strcasestr((*frame)->name, filter)) ||
           strcasestr(stack->thread, filter);
}

bool stack_tree_add(struct stack_tree *tree, struct session *session, const struct sample *sample,
                    const char *filter)
{
    struct call_stack *stack = stack_tree_find(tree, session, sample);

    tree->first_period = tree->first_period ?: sample->period;
    tree->periods_differ |= tree->is_time || sample->period != tree->first_period;
    tree->weight += sample->period;
    if (stack && (!filter || stack->samples || mentions(stack, filter))) {
        stack->samples++;
        stack->weight += sample->period;
    }
    return stack != NULL;
}

/* 0 when memory runs out. */
static uint32_t child_of(struct stack_tree *tree, struct hashmap *children, uint32_t parent,
                         struct function function)
{
    const struct child_key key = {parent, (uintptr_t)function.name};
    uint32_t *index = hashmap_put(children, &key, NULL);

    if (index && !*index) {
        const struct stack_node node = {.name = function.name,
                                        .object = function.object,
                                        .parent = parent,
                                        .depth = tree->nodes.items[parent].depth + 1};

        if (VECTOR_PUSH(&tree->nodes, node))
            *index = (uint32_t)tree->nodes.count - 1;
    }
    return index ? *index : 0;
}

static bool add_path(struct stack_tree *tree, struct hashmap *children,
                     const struct call_stack *stack)
{
    uint32_t at = child_of(tree, children, 0, (struct function){stack->thread, NULL});

    for (size_t frame = stack->depth; at && frame--;)
        at = child_of(tree, children, at, *stack->frames[frame]);
    tree->nodes.items[at].own_samples += stack->samples;
    tree->nodes.items[at].own_weight += stack->weight;
    return at != 0;
}

static bool make_nodes(struct stack_tree *tree)
{
    AUTO(hashmap_free) struct hashmap children = HASHMAP_OF(struct child_key, uint32_t);

    tree->nodes.count = 0;

    bool ok = VECTOR_PUSH(&tree->nodes, (struct stack_node){.name = "all"});
    VECTOR_FOR_EACH (stack, &tree->stacks)
        ok = ok && (!stack->samples || add_path(tree, &children, stack));
    return ok;
}

static int compare_names(const void *left, const void *right, void *context)
{
    const struct stack_node *nodes = context;

    return strcmp(nodes[*(const uint32_t *)left].name, nodes[*(const uint32_t *)right].name);
}

bool stack_tree_finish(struct stack_tree *tree)
{
    uint32_t *order = make_nodes(tree) ? calloc(tree->nodes.count, sizeof *order) : NULL;
    struct stack_node *nodes = tree->nodes.items;

    if (!order)
        return false;

    VECTOR_FOR_EACH (node, &tree->nodes) {
        node->samples = node->own_samples;
        node->weight = node->own_weight;
    }
    /* A child is always made after its parent. */
    for (size_t i = tree->nodes.count - 1; i > 0; i--) {
        nodes[nodes[i].parent].samples += nodes[i].samples;
        nodes[nodes[i].parent].weight += nodes[i].weight;
        order[i] = (uint32_t)i;
    }
    qsort_r(order + 1, tree->nodes.count - 1, sizeof *order, compare_names, nodes);
    for (size_t i = tree->nodes.count - 1; i > 0; i--) {
        struct stack_node *node = &nodes[order[i]];

        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = order[i];
    }
    free(order);
    return true;
}

uint32_t stack_tree_next(const struct stack_tree *tree, uint32_t index, bool descend)
{
    const struct stack_node *nodes = tree->nodes.items;

    if (descend && nodes[index].first_child)
        return nodes[index].first_child;
    while (index && !nodes[index].next_sibling)
        index = nodes[index].parent;
    return nodes[index].next_sibling;
}

/* Readers split a stack at semicolons, and some take the thread's name to end at a space. */
static void add_folded_name(struct buffer *line, const struct stack_node *node)
{
    size_t at = line->length;

    text_escape(line, *node->name ? node->name : unknown_function.name, CHARSET_UTF8);
    for (; at < line->length; at++) {
        if (line->data[at] == ';')
            line->data[at] = ':';
        else if (line->data[at] == ' ' && !node->object)
            line->data[at] = '_';
    }
}

void stack_tree_write_folded(const struct stack_tree *tree, struct buffer *out)
{
    size_t length_at_depth[MAX_STACK_DEPTH + 2] = {0};
    AUTO(buffer_free) struct buffer line = {0};

    for (uint32_t at = 0; (at = stack_tree_next(tree, at, true)) && !line.failed;) {
        const struct stack_node *node = &tree->nodes.items[at];

        if (line.data)
            buffer_set_length(&line, length_at_depth[node->depth - 1]);
        if (node->depth > 1)
            buffer_putc(&line, ';');
        add_folded_name(&line, node);
        length_at_depth[node->depth] = line.length;
        if (node->own_samples) {
            buffer_add(out, line.data, line.length);
            buffer_putc(out, ' ');
            buffer_put_u64(out, tree->periods_differ ? node->own_weight : node->own_samples);
            buffer_putc(out, '\n');
        }
    }
    out->failed |= line.failed;
}
