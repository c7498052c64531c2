#include "countertop/frame/top_down.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/frame/metric.h"
#include "countertop/frame/metric_program.h"

/* In points. Intel's hardware gives shares in 255ths. */
#define RANGE_TOLERANCE 0.5
#define SUM_TOLERANCE   2.0

/* Times that differ by both more than this and more than one part in so many are not the same. */
#define SPAN_SLACK_NS NS_PER_MS
#define SPAN_PARTS    50

const char *const doubt_names[DOUBT_COUNT] = {
    [DOUBT_NONE] = "", [DOUBT_RANGE] = "range", [DOUBT_CLAMPED] = "clamped", [DOUBT_SUM] = "sum"};

const char *const doubt_texts[DOUBT_COUNT] = {
    [DOUBT_NONE] = "",
    [DOUBT_RANGE] = "out of range",
    [DOUBT_CLAMPED] = "out of range, and clamped by its formula",
    [DOUBT_SUM] = "these parts do not add up to their whole",
};

struct subject {
    const struct frame *frame;
    const struct row *row;
    bool totals;
};

static double shown(const struct subject *subject, int32_t metric)
{
    if (metric == NO_NODE)
        return NAN;

    const struct value value =
        metric_value(subject->frame, subject->row, (size_t)metric, subject->totals);
    return quality_has_value(value.quality) ? value.number : NAN;
}

/* A threshold may name nodes that are not being counted, and is then judged without them. */
static double judge(enum operation op, double left, double right)
{
    if ((op == OP_OR || op == OP_AND) && (isnan(left) || isnan(right)))
        return isnan(left) ? right : left;
    return formula_calculate(op, left, right);
}

static bool is_high(const struct subject *subject, const struct formula *threshold)
{
    double stack[MAX_FORMULA_STACK] = {0};
    double *top = stack;

    for (size_t i = 0; threshold && i < threshold->count; i++, top++) {
        const struct instruction *code = &threshold->instructions[i];

        top -= operations[code->op].operands;
        if (code->op == OP_NUMBER)
            *top = code->number;
        else if (code->op == OP_NAME)
            *top = shown(subject, code->event);
        else
            *top = code->op >= OP_OR ? judge(code->op, top[0], top[1]) : NAN;
    }
    return stack[0] > 0;
}

static double coverage_of(const struct subject *subject, const struct formula *program)
{
    const struct frame *frame = subject->frame;
    double least = NAN;

    for (size_t i = 0; i < program->count; i++) {
        const int32_t event = program->instructions[i].event;

        if (event == NO_EVENT)
            continue;

        const struct tally *tally = &frame->tallies[event];
        if (!subject->totals)
            least =
                fmin(least, count_coverage(row_count(frame->schema, subject->row, (size_t)event)));
        else if (tally->enabled_ns)
            least = fmin(least, (double)tally->running_ns / (double)tally->enabled_ns);
    }
    return least;
}

static bool has_share(const struct tree_node *node)
{
    return quality_has_value(node->share.quality);
}

/* Groups start one after another, as much as a grace period of RCU apart, so just after a change
 * one input may have seen more of the row than another, or all of it and the other none. A vendor's
 * node may mix PMUs, whose times always differ. */
static bool inputs_began_apart(const struct subject *subject, const struct metric_info *info)
{
    uint64_t shortest_ns = UINT64_MAX, longest_ns = 0;

    for (size_t i = 0; !subject->totals && !info->label.sums_core_types && i < info->program->count;
         i++) {
        const int32_t event = info->program->instructions[i].event;

        if (event == NO_EVENT)
            continue;

        const struct count *count = row_count(subject->frame->schema, subject->row, (size_t)event);
        if (count->enabled_ns || !count->delta)
            shortest_ns = MIN(shortest_ns, count->enabled_ns);
        longest_ns = MAX(longest_ns, count->enabled_ns);
    }
    return shortest_ns < longest_ns &&
           (!shortest_ns ||
            (!*info->label.node.origin &&
             longest_ns - shortest_ns > MAX(SPAN_SLACK_NS, longest_ns / SPAN_PARTS)));
}

static struct tree_node evaluate(const struct subject *subject, uint32_t metric)
{
    const struct metric_info *info = &subject->frame->schema->metrics[metric];
    struct tree_node node = {
        .metric = metric,
        .label = &info->label,
        .share = metric_value(subject->frame, subject->row, metric, subject->totals),
        .coverage = coverage_of(subject, info->program),
    };

    if (has_share(&node) && inputs_began_apart(subject, info))
        node.share = (struct value){.quality = QUALITY_UNKNOWN};
    if (!has_share(&node))
        return node;
    node.high = is_high(subject, info->threshold);
    if (node.share.number < -RANGE_TOLERANCE || node.share.number > 100 + RANGE_TOLERANCE)
        node.doubt = DOUBT_RANGE;
    else if (metric_is_clamped(subject->frame, subject->row, metric, subject->totals))
        node.doubt = DOUBT_CLAMPED;
    return node;
}

static bool are_siblings(const struct tree_node *a, const struct tree_node *b)
{
    const struct node_label *first = &a->label->node, *second = &b->label->node;

    return a->parent == b->parent && first->level == second->level &&
           strcmp(first->origin, second->origin) == 0;
}

/* Its parent has been judged before it. */
static void judge_among_siblings(struct tree_node *node, const struct tree_node *nodes,
                                 size_t count)
{
    const struct tree_node *parent = node->parent;
    const bool is_root = node->label->node.level == 1;
    size_t parts = 0;
    double sum = 0;

    node->on_path = node->high && (is_root || (parent && parent->on_path));
    for (const struct tree_node *other = nodes; other < nodes + count; other++) {
        if (!has_share(other) || !are_siblings(node, other))
            continue;
        parts++;
        sum += other->share.number;
        if (other->high && (other->share.number > node->share.number ||
                            (other->share.number == node->share.number && other < node)))
            node->on_path = false;
    }
    if (!node->doubt && parts > 1 && parts == node->label->node.parts &&
        (is_root || (parent && has_share(parent))) &&
        fabs(sum - (parent ? parent->share.number : 100)) > SUM_TOLERANCE)
        node->doubt = DOUBT_SUM;
}

struct tree_node *top_down_of(const struct frame *frame, const struct row *row, bool totals,
                              struct arena *arena)
{
    const struct schema *schema = frame->schema;
    const struct subject subject = {frame, row, totals};
    struct tree_node *nodes = ARENA_NEW(arena, struct tree_node, schema->node_count);
    struct tree_node *latest[MAX_TREE_LEVEL + 1] = {0}; /* by level */

    for (size_t i = 0; nodes && i < schema->node_count; i++) {
        const struct metric_info *info = &schema->metrics[schema->nodes[i]];
        const uint32_t level = info->label.node.level;
        struct tree_node *parent = info->parent == NO_NODE ? NULL : latest[level - 1];

        nodes[i] = evaluate(&subject, schema->nodes[i]);
        nodes[i].parent = parent;
        latest[level] = &nodes[i];
        if (parent)
            parent->children++;
    }
    for (size_t i = 0; nodes && i < schema->node_count; i++)
        if (has_share(&nodes[i]))
            judge_among_siblings(&nodes[i], nodes, schema->node_count);
    return nodes;
}

struct short_number tree_share_text(const struct tree_node *node)
{
    const struct value share = node->share;
    const double tenths = round(10 * share.number);
    struct short_number out;

    if (has_share(node))
        snprintf(out.text, sizeof out.text, fabs(tenths) < 1e5 ? "%s%.1f" : "%s%.0e",
                 share.quality == QUALITY_ESTIMATE ? "~" : "", tenths == 0 ? 0 : tenths / 10);
    else
        snprintf(out.text, sizeof out.text, "%s",
                 share.no_activity                  ? "none"
                 : share.quality == QUALITY_UNKNOWN ? "?"
                                                    : "-");
    return out;
}
