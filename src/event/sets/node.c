/* What makes a metric a node of the top-down tree: its place, its meaning and its threshold. */
#include "countertop/base/embedded.h"
#include "countertop/base/text.h"
#include "countertop/frame/node_name.h"
#include "event/sets/builder.h"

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

bool builder_is_open(const struct builder *builder, const struct metric_spec *node)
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
    *wanted = !link || is_root || (parent && builder_is_open(builder, parent));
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
