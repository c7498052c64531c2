#include "profile/report/stacks.h"

#include "countertop/base/text.h"

struct child_key {
    uint64_t parent;
    uint64_t name; /* its address */
};

struct stack_key {
    const char *thread;
    const char *frames;
};

void stack_tree_init(struct stack_tree *tree)
{
    *tree = (struct stack_tree){
        .children = HASHMAP_OF(struct child_key, uint32_t),
        .node_of_stack = HASHMAP_OF(struct stack_key, uint32_t),
    };
}

void stack_tree_free(struct stack_tree *tree)
{
    VECTOR_FREE(&tree->nodes);
    hashmap_free(&tree->children);
    hashmap_free(&tree->node_of_stack);
    string_pool_free(&tree->stacks);
}

static bool have_root(struct stack_tree *tree)
{
    return tree->nodes.count || VECTOR_PUSH(&tree->nodes, (struct stack_node){.name = "all"});
}

/* 0 when memory runs out. */
static uint32_t child_of(struct stack_tree *tree, uint32_t parent, const char *name,
                         const char *object)
{
    const struct child_key key = {parent, (uintptr_t)name};
    uint32_t *index = hashmap_put(&tree->children, &key, NULL);

    if (index && !*index) {
        const struct stack_node node = {.name = name,
                                        .object = object,
                                        .parent = parent,
                                        .depth = tree->nodes.items[parent].depth + 1};

        if (VECTOR_PUSH(&tree->nodes, node))
            *index = (uint32_t)tree->nodes.count - 1;
    }
    return index ? *index : 0;
}

static bool mentions(const struct function *const *frames, size_t count, const char *filter)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(frames[i]->name, filter))
            return true;
    return false;
}

/* 0 when memory runs out. */
static uint32_t node_of(struct stack_tree *tree, const char *thread,
                        const struct function *const *frames, size_t count)
{
    const struct stack_key key = {
        thread,
        string_pool_intern_bytes(&tree->stacks, (const char *)frames, count * sizeof(void *))};
    uint32_t *at = key.frames ? hashmap_put(&tree->node_of_stack, &key, NULL) : NULL;

    if (at && !*at && have_root(tree)) {
        *at = child_of(tree, 0, thread, NULL);
        while (*at && count--)
            *at = child_of(tree, *at, frames[count]->name, frames[count]->object);
    }
    return at ? *at : 0;
}

bool stack_tree_add(struct stack_tree *tree, struct session *session, const struct sample *sample,
                    const char *filter)
{
    const struct function *frames[MAX_STACK_DEPTH];
    const size_t count = session_stack(session, sample, frames, MAX_STACK_DEPTH);
    const char *thread = tasks_name(&session->tasks, sample->tid);

    tree->first_period = tree->first_period ?: sample->period;
    tree->periods_differ |= sample->period != tree->first_period;
    if (filter && !strcasestr(thread, filter) && !mentions(frames, count, filter))
        return true;

    const uint32_t at = node_of(tree, thread, frames, count);
    if (!at)
        return false;
    tree->nodes.items[at].own_samples++;
    tree->nodes.items[at].own_weight += sample->period;
    return true;
}

static int compare_names(const void *left, const void *right, void *context)
{
    const struct stack_node *nodes = context;

    return strcmp(nodes[*(const uint32_t *)left].name, nodes[*(const uint32_t *)right].name);
}

bool stack_tree_finish(struct stack_tree *tree)
{
    uint32_t *order = have_root(tree) ? calloc(tree->nodes.count, sizeof *order) : NULL;
    struct stack_node *nodes = tree->nodes.items;

    if (!order)
        return false;

    VECTOR_FOR_EACH (node, &tree->nodes) {
        node->samples = node->own_samples;
        node->weight = node->own_weight;
        node->first_child = 0;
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
    struct buffer line = {0};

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
    buffer_free(&line);
}
