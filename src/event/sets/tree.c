/* The top-down tree: a set's nodes, and below them those of the vendor's list. */
#include <errno.h>

#include "countertop/base/text.h"
#include "countertop/frame/generic_events.h"
#include "countertop/frame/node_name.h"
#include "event/sets/builder.h"

static const char *respell(struct builder *builder, const char *name)
{
    return arena_printf(&builder->arena, "%s%s", node_key(name).text, node_core_type(name)) ?: "";
}

/* It keeps its place, so that the tree shows what it lacks, and why. */
static bool place_uncounted(struct builder *builder, struct metric_label label, struct error *err)
{
    label.formula = "NaN";
    label.node.meaning = arena_printf(&builder->arena, "Not counted: %s%s%s", err->cause,
                                      *err->remedy ? "; " : "", err->remedy);
    return err->errnum != ENOMEM && builder_place_metric(builder, &label, "", false, err);
}

static bool graft(struct builder *builder, const struct vendor_metric *metric, const char *parent,
                  struct error *err)
{
    struct metric_label label = builder_label_listed(builder, metric);

    label.name = respell(builder, label.name);
    label.node.parent = parent;
    if (builder_find_metric(builder, label.name))
        return true;
    /* One is called page-faults. */
    if (generic_find(label.name, &builder->arena, &(struct generic_event){0}))
        label.name = metric->name;
    return builder_place_listed(builder, metric, &label, err) ||
           place_uncounted(builder, label, err);
}

static bool is_child(const struct vendor_metric *metric, const struct metric_label *parent)
{
    const struct node_label *node = &parent->node;

    return metric->level == node->level + 1 &&
           (!text_after(node->origin, "cpu_") || strcmp(node->origin, metric->pmu) == 0) &&
           strcmp(node_key(metric->parent).text, node_key(parent->name).text) == 0;
}

static bool graft_children(struct builder *builder, size_t index, struct error *err)
{
    VECTOR_FOR_EACH (metric, &builder->resolver->vendor.metrics) {
        struct metric_spec *parent = &builder->selection->metrics.items[index];

        if (!is_child(metric, &parent->label))
            continue;
        parent->label.node.expandable = true;
        if (builder_is_open(builder, parent) && !graft(builder, metric, parent->label.name, err))
            return false;
    }
    return true;
}

/* For a processor that the set does not know. `err` says so, and stays if the list has no tree. */
static bool graft_roots(struct builder *builder, struct error *err)
{
    if (err->errnum == ENOMEM)
        return false;
    VECTOR_FOR_EACH (metric, &builder->resolver->vendor.metrics)
        if (metric->level == 1 && !graft(builder, metric, "", err))
            return false;
    return builder->selection->metrics.count;
}

bool builder_add_tree(struct builder *builder, const char *open, struct error *err)
{
    struct selection *selection = builder->selection;

    builder->open_nodes = open;

    bool ok = builder_add_set(builder, TREE_SET, true, err) || graft_roots(builder, err);
    for (size_t i = 0; ok && i < selection->metrics.count; i++) {
        const struct node_label *node = &selection->metrics.items[i].label.node;

        if (node->level && (*node->origin || !node->expandable))
            ok = graft_children(builder, i, err);
    }
    builder->open_nodes = NULL;

    VECTOR_KEEP(metric, &selection->metrics, metric->label.node.level);
    VECTOR_FOR_EACH (metric, &selection->metrics) {
        metric->on_demand = true;
        metric->optional = false;
    }
    VECTOR_FOR_EACH (event, &selection->events) {
        event->label.hidden = true;
        event->optional = false;
    }
    selection->notes.count = 0;
    return ok;
}
