#include "countertop/frame/column.h"

#include <strings.h>

#include "countertop/base/clock.h"
#include "countertop/frame/metric.h"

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

size_t schema_columns(const struct schema *schema, struct column *out)
{
    size_t count = 0;
    uint32_t metric = 0;

    out[count++] = (struct column){.kind = COLUMN_BUSY};
    for (uint32_t event = 0; event < schema->event_count; event++) {
        for (; metric < schema->metric_count && schema->metrics[metric].after_events <= event;
             metric++)
            out[count++] = (struct column){COLUMN_METRIC, metric};
        if (!schema->events[event].label.hidden)
            out[count++] = (struct column){COLUMN_EVENT, event};
    }
    for (; metric < schema->metric_count; metric++)
        out[count++] = (struct column){COLUMN_METRIC, metric};
    return count;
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

static bool find_title(const struct schema *schema, enum column_kind kind, size_t count,
                       const char *title, struct column *out)
{
    for (uint32_t i = 0; i < count; i++) {
        *out = (struct column){kind, i};
        if (strcasecmp(column_title(schema, *out), title) == 0)
            return true;
    }
    return false;
}

bool column_find(const struct schema *schema, const char *name, struct column *out)
{
    const int event = schema_find_event(schema, name);
    const int metric = schema_find_metric(schema, name);

    if (event >= 0 || metric >= 0) {
        *out = event >= 0 ? (struct column){COLUMN_EVENT, (uint32_t)event}
                          : (struct column){COLUMN_METRIC, (uint32_t)metric};
        return true;
    }
    return find_title(schema, COLUMN_EVENT, schema->event_count, name, out) ||
           find_title(schema, COLUMN_METRIC, schema->metric_count, name, out) ||
           find_title(schema, COLUMN_BUSY, 1, name, out);
}
