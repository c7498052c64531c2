/* The top-down tree: a set's nodes, and below them those of the vendor's list. */
#include <errno.h>

#include "countertop/base/embedded.h"
#include "countertop/base/text.h"
#include "countertop/frame/generic_events.h"
#include "countertop/frame/node_name.h"
#include "event/sets/builder.h"

#define TREE_SET      "topdown"
#define MEANINGS_FILE "nodes.ini"

const char *builder_meaning(struct builder *builder, const char *name, const char *otherwise)
{
    const struct embedded_file *file = embedded_find(MEANINGS_FILE);
    const struct ini_file *meanings = &builder->meanings;

    if (!meanings->sections.count)
        builder->arena.failed |= !ini_add_text(&builder->meanings, file->path, file->data,
                                               file->size, &(struct error){0});
    VECTOR_FOR_EACH (section, &meanings->sections) {
        const struct ini_entry *entry = ini_find(section, node_key(name).text);

        if (entry)
            return entry->value;
    }

    const char *stop = strstr(otherwise, ". ");
    return stop ? arena_strndup(&builder->arena, otherwise, (size_t)(stop - otherwise)) : otherwise;
}

static bool is_open(const struct builder *builder, const struct metric_spec *node)
{
    return !builder->open_nodes || list_has_word(builder->open_nodes, ',', node->label.name);
}

/* A formula picks the event, so that it can depend on the machine. */
static bool read_locate(struct builder *builder, const struct ini_section *section,
                        struct node_label *node, struct error *err)
{
    const struct ini_entry *entry = ini_find(section, "locate");
    step_list steps = {0};
    bool ok = !entry || builder_expand(builder, entry->value, "", &steps, err);

    if (entry && ok && steps.count == 1 && steps.items[0].op == OP_NAME)
        node->locate = steps.items[0].name;
    else if (entry && ok)
        ok = error_usage(err, "'%s' does not come to one event", entry->value);
    VECTOR_FREE(&steps);
    return ok || ini_blame(section, entry->line, err);
}

static const char *threshold_above(struct builder *builder, const char *name, const char *number)
{
    struct step self = {.op = OP_NAME, .name = name};
    struct buffer text = {0};

    formula_print(&(step_list){&self, 1, 1}, &text);

    const char *threshold =
        arena_printf(&builder->arena, "%s > %.17g", buffer_text(&text), strtod(number, NULL));
    builder->arena.failed |= text.failed;
    buffer_free(&text);
    return threshold;
}

bool builder_read_node(struct builder *builder, const struct ini_section *section,
                       struct metric_label *label, bool *wanted, struct error *err)
{
    const struct ini_entry *link = ini_find(section, "parent");
    const bool is_root = link && ini_is(link->value, "none");
    struct metric_spec *parent =
        link && !is_root ? builder_find_metric(builder, link->value) : NULL;

    /* A parent is missing if this machine lacks it, or if it lies below a closed node. */
    *wanted = !link || is_root || (parent && is_open(builder, parent));
    if (parent && (!parent->label.node.level || parent->label.node.level == MAX_TREE_LEVEL)) {
        error_usage(err, "'%s' is not a node above level %d", link->value, MAX_TREE_LEVEL);
        return ini_blame(section, link->line, err);
    }
    if (parent)
        parent->label.node.expandable = true;
    if (!link || !*wanted)
        return true;
    label->node = (struct node_label){
        .level = parent ? parent->label.node.level + 1 : 1,
        .parent = parent ? parent->label.name : "",
        .meaning = ini_find(section, "meaning") ? ini_value(section, "meaning")
                                                : builder_meaning(builder, label->name, ""),
    };
    if (ini_find(section, "threshold"))
        label->threshold = threshold_above(builder, label->name, ini_value(section, "threshold"));
    return read_locate(builder, section, &label->node, err);
}

void builder_count_parts(struct builder *builder, size_t first)
{
    struct metric_spec *metrics = builder->selection->metrics.items;
    const size_t count = builder->selection->metrics.count;

    for (size_t i = first; i < count; i++) {
        struct node_label *node = &metrics[i].label.node;

        for (size_t other = first; node->level && node->level <= 2 && other < count; other++)
            node->parts += metrics[other].label.node.level == node->level &&
                           strcmp(metrics[other].label.node.parent, node->parent) == 0;
    }
}

bool builder_add_levels(struct builder *builder, uint32_t deepest, struct error *err)
{
    builder->open_nodes = deepest == 1 ? "" : NULL;

    const bool added = builder_add_set(builder, TREE_SET, false, err);
    builder->open_nodes = NULL;
    return added;
}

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
        if (is_open(builder, parent) && !graft(builder, metric, parent->label.name, err))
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
