#include "countertop/base/string_pool.h"
#include "countertop/frame/metric.h"
#include "countertop/frame/metric_program.h"
#include "countertop/frame/node_name.h"

struct binder {
    struct schema *schema;
    struct string_pool names;
    struct hashmap events;  /* from a pooled name to its index */
    struct hashmap metrics; /* likewise */
    size_t steps;
};

typedef int finder(const struct schema *schema, const char *name);

/* A vendor's node may name one of ours in its own spelling. */
static int find_metric(const struct schema *schema, const char *name)
{
    int found = NO_NODE;

    for (size_t i = schema->metric_count; i--;) {
        if (strcmp(schema->metrics[i].label.name, name) == 0)
            return (int)i;
        if (node_answers_to(schema->metrics[i].label.name, name))
            found = (int)i;
    }
    return found;
}

static bool look_up(struct binder *binder, finder *find, const char *name, int32_t *out)
{
    struct hashmap *known = find == find_metric ? &binder->metrics : &binder->events;
    const char *key = string_pool_intern(&binder->names, name);
    bool added;
    int32_t *index = key ? hashmap_put(known, (const void *)&key, &added) : NULL;

    if (!index)
        return false;
    if (added)
        *index = find(binder->schema, name);
    *out = *index;
    return true;
}

static const struct formula *compile(struct binder *binder, finder *find, const step_list *steps)
{
    struct arena *arena = &binder->schema->arena;
    struct instruction *code = ARENA_NEW(arena, struct instruction, steps->count);
    size_t socket_from = SIZE_MAX; /* where the socket() that we are inside begins */

    for (size_t i = steps->count; code && i--;) {
        const struct step *step = &steps->items[i];

        if (i < socket_from)
            socket_from = step->op == OP_SOCKET ? step->first : SIZE_MAX;
        code[i] = (struct instruction){step->op, i >= socket_from, NO_EVENT, step->number};
        if ((step->op == OP_NAME || step->op == OP_TIME_ENABLED) &&
            !look_up(binder, find, step->name, &code[i].event))
            return NULL;
    }
    return code
               ? arena_copy(arena, &(struct formula){code, steps->count}, 1, sizeof(struct formula))
               : NULL;
}

static bool bind_formula(struct binder *binder, finder *find, const char *text,
                         const struct formula **out, struct error *err)
{
    AUTO(arena_free) struct arena names = {0};
    AUTO(vector_free) step_list steps = {0};
    const bool parsed = formula_parse(text, NULL, &names, &steps, err);

    binder->steps += steps.count;
    if (parsed && binder->steps > MAX_SCHEMA_STEPS)
        return error_usage(err, "all formulas together may have at most %d operands and operators",
                           MAX_SCHEMA_STEPS);
    return parsed && ((*out = compile(binder, find, &steps)) || error_no_memory(err));
}

/* Levels rise along every branch, so no log can make a circle. */
static bool bind_parent(struct binder *binder, struct metric_info *metric)
{
    const struct node_label *node = &metric->label.node;

    metric->parent = NO_NODE;
    if (node->level > 1 && !look_up(binder, find_metric, node->parent, &metric->parent))
        return false;
    if (metric->parent != NO_NODE &&
        binder->schema->metrics[metric->parent].label.node.level != node->level - 1)
        metric->parent = NO_NODE;
    return true;
}

static bool bind_metric(struct binder *binder, struct metric_info *metric, struct error *err)
{
    const struct metric_label *label = &metric->label;

    return (bind_formula(binder, schema_find_event, label->formula, &metric->program, err) &&
            (!label->threshold || !*label->threshold ||
             bind_formula(binder, find_metric, label->threshold, &metric->threshold, err)) &&
            (bind_parent(binder, metric) || error_no_memory(err))) ||
           error_context(err, "metric '%s'", label->name);
}

static void list_children(struct schema *schema, int32_t parent)
{
    for (uint32_t i = 0; i < schema->metric_count; i++) {
        if (!schema->metrics[i].label.node.level || schema->metrics[i].parent != parent)
            continue;
        schema->nodes[schema->node_count++] = i;
        list_children(schema, (int32_t)i);
    }
}

static bool order_nodes(struct schema *schema)
{
    schema->nodes = ARENA_NEW(&schema->arena, uint32_t, schema->metric_count);
    schema->node_count = 0;
    if (schema->nodes)
        list_children(schema, NO_NODE);
    return schema->nodes;
}

bool metrics_bind(struct schema *schema, struct error *err)
{
    struct binder binder = {.schema = schema,
                            .events = HASHMAP_OF(const char *, int32_t),
                            .metrics = HASHMAP_OF(const char *, int32_t)};
    bool bound = true;

    for (size_t i = 0; bound && i < schema->metric_count; i++)
        bound = bind_metric(&binder, &schema->metrics[i], err);
    hashmap_free(&binder.events);
    hashmap_free(&binder.metrics);
    string_pool_free(&binder.names);
    return bound && (!schema->metric_count || order_nodes(schema) || error_no_memory(err));
}
