#include "countertop/frame/column.h"

#include <string.h>
#include <strings.h>

#include "countertop/base/buffer.h"
#include "countertop/base/clock.h"
#include "countertop/frame/metric.h"
#include "countertop/frame/names.h"

static struct value total_value(const struct count *count, bool raw, double scale)
{
    return (struct value){
        .number = (double)(raw ? count->raw_total : count->total) * scale,
        .quality = count->total_quality,
    };
}

static struct value interval_value(const struct count *count, bool raw, double scale)
{
    return (struct value){
        .number = (double)(raw ? count->raw : count->delta) * scale,
        .quality = count->quality,
    };
}

static struct value rate_value(const struct frame *frame, const struct count *count, bool raw,
                               double scale)
{
    if (!frame->interval_ns)
        return (struct value){.quality = QUALITY_ABSENT};
    return interval_value(count, raw, scale * (double)NS_PER_SECOND / (double)frame->interval_ns);
}

struct value column_value(const struct frame *frame, const struct row *row, struct column column,
                          struct basis basis)
{
    const double seconds_per_ns = 1 / (double)NS_PER_SECOND;

    if (column.kind == COLUMN_METRIC)
        return metric_value(frame, row, column.index, basis.totals);
    if (column.kind == COLUMN_BUSY)
        return basis.totals ? total_value(&row->busy, false, seconds_per_ns)
                            : rate_value(frame, &row->busy, false, 100 * seconds_per_ns);

    const struct event_label *label = &frame->schema->events[column.index].label;
    const struct count *count = row_count(frame->schema, row, column.index);

    if (basis.totals)
        return total_value(count, basis.raw, label->scale);
    if (label->level)
        return interval_value(count, basis.raw, label->scale);
    return rate_value(frame, count, basis.raw, label->scale);
}

static bool counts_alike(const struct schema *a, struct column in_a, const struct schema *b,
                         struct column in_b)
{
    if (in_a.kind == COLUMN_EVENT)
        return strcmp(column_name(a, in_a), column_name(b, in_b)) == 0 &&
               a->events[in_a.index].user_only == b->events[in_b.index].user_only;
    return in_a.kind == COLUMN_BUSY ||
           strcmp(a->metrics[in_a.index].label.formula, b->metrics[in_b.index].label.formula) == 0;
}

struct value column_value_before(const struct schema *schema, struct column column,
                                 const struct frame *baseline, const struct row *before,
                                 struct basis basis)
{
    const struct schema *old = baseline->schema;
    const size_t count = column.kind == COLUMN_EVENT    ? old->event_count
                         : column.kind == COLUMN_METRIC ? old->metric_count
                                                        : 1;

    if (!before || strcmp(schema->scope, old->scope) != 0)
        return (struct value){0};
    /* Mostly it is in the same place. */
    for (size_t i = 0; i < count; i++) {
        const struct column then = {column.kind, (uint32_t)((column.index + i) % count)};

        if (counts_alike(schema, column, old, then))
            return column_value(baseline, before, then, basis);
    }
    return (struct value){0};
}

struct value value_change(struct value now, struct value before)
{
    if (!quality_has_value(now.quality) || now.no_activity)
        return now;
    if (!quality_has_value(before.quality) || before.no_activity)
        return (struct value){.quality = before.no_activity ? QUALITY_ABSENT : before.quality};
    return (struct value){now.number - before.number, MAX(now.quality, before.quality), false};
}

bool column_is_share_of_time(const struct schema *schema, struct column column, struct basis basis)
{
    const enum figure_kind figure =
        column.kind == COLUMN_EVENT ? schema->events[column.index].label.figure : FIGURE_NONE;

    return !basis.totals && figure_is_time(figure);
}

struct column *schema_columns(const struct schema *schema, struct arena *arena, size_t *count)
{
    struct column *out =
        ARENA_NEW(arena, struct column, 1 + schema->event_count + schema->metric_count);
    uint32_t metric = 0;

    *count = 0;
    if (!out)
        return NULL;

    out[(*count)++] = (struct column){.kind = COLUMN_BUSY};
    for (uint32_t event = 0; event < schema->event_count; event++) {
        for (; metric < schema->metric_count && schema->metrics[metric].after_events <= event;
             metric++)
            out[(*count)++] = (struct column){COLUMN_METRIC, metric};
        if (!schema->events[event].label.hidden)
            out[(*count)++] = (struct column){COLUMN_EVENT, event};
    }
    for (; metric < schema->metric_count; metric++)
        out[(*count)++] = (struct column){COLUMN_METRIC, metric};
    return out;
}

const char *column_name(const struct schema *schema, struct column column)
{
    if (column.kind == COLUMN_BUSY)
        return BUSY_COLUMN_NAME;
    return column.kind == COLUMN_EVENT ? schema->events[column.index].label.name
                                       : schema->metrics[column.index].label.name;
}

const char *column_title(const struct schema *schema, struct column column)
{
    const char *title = "";

    if (column.kind == COLUMN_EVENT)
        title = schema->events[column.index].label.title;
    else if (column.kind == COLUMN_METRIC)
        title = schema->metrics[column.index].label.title;
    return *title ? title : column_name(schema, column);
}

static enum name_match find_best(const struct schema *schema, const char *name, struct column *out)
{
    const size_t counts[] = {[COLUMN_BUSY] = 1,
                             [COLUMN_EVENT] = schema->event_count,
                             [COLUMN_METRIC] = schema->metric_count};
    struct name_search search = {.wanted = name};

    for (enum column_kind kind = 0; kind < COUNT_OF(counts); kind++)
        for (struct column column = {kind, 0}; column.index < counts[kind]; column.index++)
            if (name_search_offer(&search, column_name(schema, column),
                                  column_title(schema, column)))
                *out = column;
    return search.best;
}

bool column_find(const struct schema *schema, const char *name, struct column *out)
{
    return find_best(schema, name, out) != MATCH_NONE;
}

static bool refuse_target(const struct schema *schema, const char *text, struct error *err)
{
    AUTO(buffer_free) struct buffer names = {0};
    size_t listed = 0;

    while (listed < schema->event_count && names.length < sizeof err->remedy / 2)
        buffer_printf(&names, "%s, ", schema->events[listed++].label.name);
    error_usage(err, "there is no counter '%s'", text);
    return error_remedy(err, "name one of %s%sor all", buffer_text(&names),
                        listed < schema->event_count ? "... " : "");
}

bool target_find(const struct schema *schema, const char *text, struct command_target *out,
                 struct error *err)
{
    *out = (struct command_target){0};

    const enum name_match match = find_best(schema, text, &out->column);
    /* Only an event's own name hides a family. */
    if (match >= MATCH_OTHER_CASE && out->column.kind == COLUMN_EVENT)
        return true;
    for (size_t i = 0; *text && i < schema->event_count; i++)
        if (strcasecmp(schema->events[i].label.family, text) == 0)
            out->family = schema->events[i].label.family;
    out->all = strcasecmp(text, "all") == 0;
    return match != MATCH_NONE || out->family || out->all || refuse_target(schema, text, err);
}

bool target_has(const struct schema *schema, const struct command_target *target,
                struct column column)
{
    if (target->family)
        return column.kind == COLUMN_EVENT &&
               strcasecmp(schema->events[column.index].label.family, target->family) == 0;
    return target->all ||
           (column.kind == target->column.kind && column.index == target->column.index);
}
