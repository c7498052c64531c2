#include "countertop/base/string_pool.h"
#include "countertop/frame/metric.h"
#include "countertop/frame/metric_program.h"

struct binder {
    struct schema *schema;
    struct string_pool names;
    struct hashmap events; /* from a pooled name to its index */
    size_t steps;
};

static bool find_event(struct binder *binder, const char *name, int32_t *out)
{
    const char *key = string_pool_intern(&binder->names, name);
    bool added;
    int32_t *index = key ? hashmap_put(&binder->events, (const void *)&key, &added) : NULL;

    if (!index)
        return false;
    if (added)
        *index = schema_find_event(binder->schema, name);
    *out = *index;
    return true;
}

static const struct formula *compile(struct binder *binder, const step_list *steps)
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
            !find_event(binder, step->name, &code[i].event))
            return NULL;
    }
    return code
               ? arena_copy(arena, &(struct formula){code, steps->count}, 1, sizeof(struct formula))
               : NULL;
}

static bool bind_metric(struct binder *binder, struct metric_info *metric, struct error *err)
{
    struct arena names = {0};
    step_list steps = {0};
    bool bound = formula_parse(metric->label.formula, NULL, &names, &steps, err);

    binder->steps += steps.count;
    if (bound && binder->steps > MAX_SCHEMA_STEPS)
        bound = error_usage(err, "all formulas together may have at most %d operands and operators",
                            MAX_SCHEMA_STEPS);
    if (bound) {
        metric->program = compile(binder, &steps);
        bound = metric->program || error_no_memory(err);
    }
    VECTOR_FREE(&steps);
    arena_free(&names);
    return bound || error_context(err, "metric '%s'", metric->label.name);
}

bool metrics_bind(struct schema *schema, struct error *err)
{
    struct binder binder = {.schema = schema, .events = HASHMAP_OF(const char *, int32_t)};
    bool bound = true;

    for (size_t i = 0; bound && i < schema->metric_count; i++)
        bound = bind_metric(&binder, &schema->metrics[i], err);
    hashmap_free(&binder.events);
    string_pool_free(&binder.names);
    return bound;
}
