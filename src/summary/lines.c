#include "summary/lines.h"

#include <inttypes.h>
#include <math.h>

#include "countertop/format/text.h"

static const struct part everything = {ENTRY_ALL, NO_ID, "all", 0};

static bool says_nothing(struct figure figure)
{
    return figure.quality == QUALITY_ABSENT && !figure.no_activity;
}

static bool is_in_a_part(const struct summary *summary, enum entry_kind kind, size_t quantity)
{
    for (size_t i = 0; i < summary->parts.count; i++)
        if (summary->parts.items[i].kind == kind &&
            !says_nothing(summary_figure(summary, i, quantity)))
            return true;
    return false;
}

static bool is_wanted(const struct summary *summary, const struct summary_style *style,
                      const struct summary_line *line)
{
    const struct quantity *quantity = line->quantity;
    const enum quantity_kind kind = quantity->kind;

    if (line->part == &everything)
        return kind == QUANTITY_EVENT && !style->metrics_only &&
               !is_in_a_part(summary, style->parts, (size_t)(quantity - summary->quantities.items));
    if (line->part && (line->part->kind != style->parts || says_nothing(line->figure)))
        return false;
    if (style->times_only)
        return kind == QUANTITY_TIME && strcmp(quantity->name, CPU_TIME_NAME) != 0;
    if (style->metrics_only)
        return kind == QUANTITY_METRIC;
    /* The event's own line says why its metric has no value. */
    return kind != QUANTITY_METRIC || quantity->state == EVENT_ENABLED ||
           summary_find_quantity(summary, QUANTITY_EVENT, quantity->of_event) < 0;
}

struct figure line_figure(const struct summary *summary, const struct summary_line *line,
                          const struct quantity *quantity)
{
    if (!line->part || line->part == &everything)
        return quantity->whole;
    return summary_figure(summary, (size_t)(line->part - summary->parts.items),
                          (size_t)(quantity - summary->quantities.items));
}

bool summary_next_line(const struct summary *summary, const struct summary_style *style,
                       struct summary_line *line)
{
    const size_t width = summary->quantities.count;
    const size_t parts = style->parts_only ? summary->parts.count : 0;

    while (line->next < width * (parts + 1)) {
        const size_t part = line->next / width;

        line->quantity = &summary->quantities.items[line->next++ % width];
        line->part = part < parts        ? &summary->parts.items[part]
                     : style->parts_only ? &everything
                                         : NULL;
        line->figure = line_figure(summary, line, line->quantity);
        if (is_wanted(summary, style, line))
            return true;
    }
    return false;
}

void part_write_label(struct buffer *out, const struct part *part)
{
    static const char *const prefixes[ENTRY_ALL + 1] = {
        [ENTRY_CPU] = "CPU", [ENTRY_CORE] = "C", [ENTRY_SOCKET] = "S", [ENTRY_NODE] = "N"};

    if (prefixes[part->kind]) {
        buffer_printf(out, "%s%" PRId64, prefixes[part->kind], part->id);
        return;
    }
    buffer_puts(out, *part->name ? part->name : "-");
    if (part->id != NO_ID && part->kind != ENTRY_USER)
        buffer_printf(out, "-%" PRId64, part->id);
}

double figure_spread(struct figure figure)
{
    const double error = moments_error(figure.moments);

    return error > 0 ? 100 * error / fabs(figure.moments.mean) : error;
}

double figure_coverage(struct figure figure)
{
    if (figure.enabled_ns > 0)
        return 100 * figure.running_ns / figure.enabled_ns;
    return figure.quality == QUALITY_UNKNOWN ? 0 : 100;
}

bool quantity_is_clock(const struct quantity *quantity)
{
    return quantity->kind == QUANTITY_EVENT &&
           (text_after(quantity->name, "task-clock") || text_after(quantity->name, "cpu-clock"));
}

void quantity_write_name(struct buffer *out, const struct quantity *quantity)
{
    buffer_printf(out, "%s%s%s", quantity->name, quantity->user_only ? ":u" : "",
                  quantity->model ? "(model)" : "");
}

void quantity_add_heading(struct table *table, const struct quantity *quantity, bool per_second)
{
    const bool is_rate = per_second && quantity->kind != QUANTITY_METRIC && !quantity->level;
    AUTO(buffer_free) struct buffer text = {0};

    quantity_write_name(&text, quantity);
    if (*quantity->unit || is_rate)
        buffer_printf(&text, "[%s%s]", quantity->unit, is_rate ? "/s" : "");
    table_take(table, &text);
}

void figure_add_cell(struct table *table, const struct quantity *quantity, struct figure figure)
{
    const char *mark = figure.quality == QUALITY_ESTIMATE ? "~" : "";
    const double mean = figure.moments.mean;

    if (!figure.moments.count && quantity->state != EVENT_ENABLED)
        table_add(table, event_state_names[quantity->state]);
    else if (!figure.moments.count)
        table_add(table, figure.no_activity                  ? "none"
                         : figure.quality == QUALITY_UNKNOWN ? "?"
                                                             : "-");
    else if (quantity->kind == QUANTITY_EVENT && mean == floor(mean) && mean < 1e20)
        table_printf(table, "%s%.0f", mark, mean);
    else if (quantity->kind == QUANTITY_TIME && mean >= 1e-5)
        table_printf(table, "%s%.6f", mark, mean);
    else
        text_add_real(table, mark, mean);
}
