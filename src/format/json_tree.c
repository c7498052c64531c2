#include "format/json_tree.h"

#include <math.h>

#include "countertop/base/json_emit.h"
#include "countertop/base/limits.h"
#include "countertop/frame/top_down.h"

void json_put_node_label(struct buffer *out, const struct schema *schema, size_t metric)
{
    const struct metric_info *info = &schema->metrics[metric];
    const struct node_label *node = &info->label.node;

    emit_flag(out, "sums_core_types", info->label.sums_core_types);
    if (info->threshold)
        emit_text(out, "threshold", info->label.threshold);
    if (!node->level)
        return;
    emit_u64(out, "level", node->level);
    emit_text_if_any(out, "parent",
                     info->parent == NO_NODE ? node->parent
                                             : schema->metrics[info->parent].label.name);
    if (node->parts)
        emit_u64(out, "parts", node->parts);
    emit_flag(out, "expandable", node->expandable);
    emit_text_if_any(out, "origin", node->origin);
    emit_text_if_any(out, "locate", node->locate);
    emit_text_if_any(out, "meaning", node->meaning);
}

void json_read_node_label(struct json_input *in, const json_t *formula, struct arena *arena,
                          struct metric_label *out)
{
    const int64_t level = input_id(in, formula, "level", MAX_TREE_LEVEL);
    const int64_t parts = input_id(in, formula, "parts", MAX_EVENTS);

    out->sums_core_types = input_bool(in, formula, "sums_core_types", false);
    out->threshold = input_text(in, formula, "threshold", arena);
    out->node = (struct node_label){
        .level = (uint32_t)MAX(level, 0),
        .parts = (uint32_t)MAX(parts, 0),
        .expandable = input_bool(in, formula, "expandable", false),
        .parent = input_text(in, formula, "parent", arena),
        .origin = input_text(in, formula, "origin", arena),
        .locate = input_text(in, formula, "locate", arena),
        .meaning = input_text(in, formula, "meaning", arena),
    };
}

static void put_node(struct buffer *out, const struct tree_node *node)
{
    emit_open(out, node->label->name, '{');
    emit_real(out, "share", quality_has_value(node->share.quality) ? node->share.number : NAN);
    emit_real(out, "coverage", node->coverage);
    emit_flag(out, "high", node->high);
    emit_flag(out, "bottleneck", node->on_path);
    emit_text_if_any(out, "doubt", doubt_names[node->doubt]);
    buffer_putc(out, '}');
}

void json_put_tree(struct buffer *out, const struct frame *frame, const struct row *row)
{
    if (!frame->schema->node_count)
        return;

    struct arena arena = {0};
    const struct tree_node *nodes = top_down_of(frame, row, false, &arena);

    emit_open(out, "tree", '{');
    for (size_t i = 0; nodes && i < frame->schema->node_count; i++)
        if (nodes[i].share.quality != QUALITY_ABSENT)
            put_node(out, &nodes[i]);
    buffer_putc(out, '}');
    out->failed |= !nodes;
    arena_free(&arena);
}
