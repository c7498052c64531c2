/* RFC 4180: one record for each quantity of the whole, and then of each part. */
#include <inttypes.h>
#include <math.h>

#include "countertop/base/field.h"
#include "summary/lines.h"

#define HEADER "time,kind,id,name,counter,unit,state,quality,mean,stddev,runs,counted_percent\r\n"

static void put_real(struct buffer *out, double number)
{
    if (isfinite(number))
        field_real(out, number);
}

static void put_text(struct buffer *out, const char *text)
{
    field_csv(out, text);
    buffer_putc(out, ',');
}

static void put_record(const struct summary_style *style, const struct summary_line *line,
                       struct buffer *out)
{
    const struct figure figure = line->figure;
    const struct part *part = line->part;

    put_real(out, style->at);
    buffer_printf(out, ",%s,", part ? part_kind_name(part->kind) : "all");
    if (part && part->id != NO_ID)
        buffer_printf(out, "%" PRId64, part->id);
    buffer_putc(out, ',');
    put_text(out, part ? part->name : "");
    put_text(out, line->quantity->name);
    put_text(out, line->quantity->unit);
    put_text(out, event_state_names[line->quantity->state]);
    put_text(out, quality_names[figure.quality]);
    put_real(out, figure.moments.count ? figure.moments.mean : NAN);
    buffer_putc(out, ',');
    put_real(out, moments_deviation(figure.moments));
    buffer_printf(out, ",%" PRIu64 ",", figure.moments.count);
    put_real(out, figure.enabled_ns > 0 ? figure_coverage(figure) : NAN);
    buffer_puts(out, "\r\n");
}

void summary_write_csv(const struct summary *summary, const struct summary_style *style,
                       struct buffer *out)
{
    struct summary_style whole = *style;
    struct summary_style parts = *style;

    whole.parts_only = false;
    parts.parts_only = true;
    parts.parts = style->parts_only ? style->parts : ENTRY_NAME;
    buffer_puts(out, style->first ? HEADER : "");
    for (struct summary_line line = {0}; summary_next_line(summary, &whole, &line);)
        put_record(style, &line, out);
    for (struct summary_line line = {0}; summary_next_line(summary, &parts, &line);)
        if (line.part->kind != ENTRY_ALL)
            put_record(style, &line, out);
}
