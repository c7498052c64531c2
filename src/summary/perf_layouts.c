/* The lines of perf stat -x and -j, for the scripts that read those. */
#include <math.h>

#include "countertop/base/clock.h"
#include "countertop/base/json_emit.h"
#include "summary/lines.h"

/* One line's fields, as both layouts have them. */
struct fields {
    struct buffer label, value, event;
    const char *unit;
    double spread, running_ns, coverage;
    const struct quantity *metric; /* NULL if the line has none */
    double metric_value;
};

typedef void line_writer(const struct summary *summary, const struct summary_style *style,
                         const struct summary_line *line, const struct fields *fields,
                         struct buffer *out);

static void write_value(struct buffer *out, const struct summary_line *line)
{
    const double mean = line->figure.moments.mean;

    if (!line->figure.moments.count)
        buffer_puts(out, line->quantity->state == EVENT_UNSUPPORTED ? "<not supported>"
                                                                    : "<not counted>");
    else if (quantity_is_clock(line->quantity))
        buffer_printf(out, "%.2f", mean / NS_PER_MS);
    else
        buffer_printf(out, "%.*f", *line->quantity->unit && mean != floor(mean) ? 2 : 0, mean);
}

/* perf puts the first metric of an event on that event's line. */
static const struct quantity *metric_of(const struct summary *summary, const struct quantity *event)
{
    return VECTOR_FIND(metric, &summary->quantities,
                       metric->kind == QUANTITY_METRIC && metric->of_event == event->name);
}

static bool has_own_line(const struct summary *summary, const struct summary_style *style,
                         const struct quantity *metric)
{
    const ptrdiff_t event = summary_find_quantity(summary, QUANTITY_EVENT, metric->of_event);

    if (style->metrics_only)
        return true;
    if (event < 0)
        return strcmp(metric->name, UTILISATION_NAME) != 0;
    return metric_of(summary, &summary->quantities.items[event]) != metric;
}

static void fill_fields(const struct summary *summary, const struct summary_line *line,
                        struct fields *fields)
{
    const struct quantity *quantity = line->quantity;
    const struct quantity *metric =
        quantity->kind == QUANTITY_METRIC ? quantity : metric_of(summary, quantity);

    *fields = (struct fields){
        .unit = quantity_is_clock(quantity) ? "msec" : quantity->unit,
        .spread = line->figure.moments.count > 1 ? figure_spread(line->figure) : 0,
        .running_ns = line->figure.running_ns / (double)summary->runs,
        .coverage = figure_coverage(line->figure),
    };
    if (line->part)
        part_write_label(&fields->label, line->part);
    write_value(&fields->value, line);
    quantity_write_name(&fields->event, quantity);
    if (!metric)
        return;

    const struct figure figure = line_figure(summary, line, metric);
    fields->metric = figure.moments.count ? metric : NULL;
    fields->metric_value = figure.moments.mean;
}

static void put_lines(const struct summary *summary, const struct summary_style *style,
                      line_writer *put, struct buffer *out)
{
    for (struct summary_line line = {0}; summary_next_line(summary, style, &line);) {
        const enum quantity_kind kind = line.quantity->kind;
        struct fields fields;

        if ((kind == QUANTITY_TIME && !style->times_only) ||
            (kind == QUANTITY_METRIC &&
             (!line.figure.moments.count || !has_own_line(summary, style, line.quantity))))
            continue;
        fill_fields(summary, &line, &fields);
        put(summary, style, &line, &fields, out);
        out->failed |= fields.label.failed || fields.value.failed || fields.event.failed;
        buffer_free(&fields.label);
        buffer_free(&fields.value);
        buffer_free(&fields.event);
    }
}

static bool counts_cpus(const struct summary_style *style)
{
    return style->parts == ENTRY_CORE || style->parts == ENTRY_SOCKET || style->parts == ENTRY_NODE;
}

static void put_field(struct buffer *out, const struct summary_style *style, const char *text)
{
    text_escape(out, text, style->charset);
    buffer_puts(out, style->separator);
}

/* The layout has no quotes, so a name that a process chose must not hold the separator. */
static void put_label(struct buffer *out, const struct summary_style *style, const char *label)
{
    const size_t start = out->length;

    text_escape(out, label, style->charset);
    for (size_t i = start; i < out->length; i++)
        if (strchr(style->separator, out->data[i]) || (i == start && strchr("=+-@#", out->data[i])))
            out->data[i] = '_';
    buffer_puts(out, style->separator);
}

static void put_separated(const struct summary *summary, const struct summary_style *style,
                          const struct summary_line *line, const struct fields *fields,
                          struct buffer *out)
{
    const char *separator = style->separator;

    if (!isnan(style->at))
        buffer_printf(out, "%16.9f%s", style->at, separator);
    if (line->part)
        put_label(out, style, buffer_text(&fields->label));
    if (line->part && counts_cpus(style))
        buffer_printf(out, "%u%s", line->part->members, separator);
    if (line->quantity->kind == QUANTITY_METRIC) {
        for (int i = summary->runs > 1 ? 6 : 5; i--;)
            buffer_puts(out, separator);
    } else {
        put_field(out, style, buffer_text(&fields->value));
        put_field(out, style, fields->unit);
        put_field(out, style, buffer_text(&fields->event));
        if (summary->runs > 1)
            buffer_printf(out, "%.2f%%%s", fields->spread, separator);
        buffer_printf(out, "%.0f%s%.2f%s", fields->running_ns, separator, fields->coverage,
                      separator);
    }
    if (fields->metric)
        buffer_printf(out, "%.3f", fields->metric_value);
    buffer_puts(out, separator);
    text_escape(out, fields->metric ? fields->metric->name : "", style->charset);
    buffer_putc(out, '\n');

    /* The layout's only mark for an estimate is the coverage, and readers skip comments. */
    if (line->figure.quality == QUALITY_ESTIMATE && line->quantity->kind == QUANTITY_EVENT &&
        fields->coverage >= 99.995)
        buffer_puts(out, "# the line above is an estimate: a part was not counted\n");
}

static void put_object(const struct summary *summary, const struct summary_style *style,
                       const struct summary_line *line, const struct fields *fields,
                       struct buffer *out)
{
    const char *label = buffer_text(&fields->label);

    buffer_putc(out, '{');
    if (!isnan(style->at))
        emit_real(out, "interval", style->at);
    if (line->part)
        emit_text(out, part_kind_name(style->parts),
                  line->part->kind == ENTRY_CPU ? label + strlen("CPU") : label);
    if (line->part && counts_cpus(style))
        emit_u64(out, "aggregate-number", line->part->members);
    if (line->quantity->kind != QUANTITY_METRIC) {
        emit_text(out, "counter-value", buffer_text(&fields->value));
        emit_text(out, "unit", fields->unit);
        emit_text(out, "event", buffer_text(&fields->event));
        if (summary->runs > 1)
            emit_real(out, "variance", fields->spread);
        emit_u64(out, "event-runtime",
                 fields->running_ns < 0x1p64 ? (uint64_t)fields->running_ns : UINT64_MAX);
        emit_real(out, "pcnt-running", fields->coverage);
    }
    if (fields->metric) {
        emit_real(out, "metric-value", fields->metric_value);
        emit_text(out, "metric-unit", fields->metric->name);
    }
    emit_flag(out, "estimate", line->figure.quality == QUALITY_ESTIMATE);
    buffer_puts(out, "}\n");
}

void summary_write_perf_fields(const struct summary *summary, const struct summary_style *style,
                               struct buffer *out)
{
    put_lines(summary, style, put_separated, out);
}

void summary_write_perf_json(const struct summary *summary, const struct summary_style *style,
                             struct buffer *out)
{
    put_lines(summary, style, put_object, out);
}
