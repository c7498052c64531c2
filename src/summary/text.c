/* For people. As in perf's, a line begins with its number, so habits with awk carry over. */
#include <inttypes.h>
#include <math.h>

#include "countertop/base/clock.h"
#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "summary/lines.h"
#include "summary/syscalls.h"

enum {
    DEFAULT_PROGRAMS = 5,
    PROGRAM_COLUMNS = 6,
    VALUE_WIDTH = 14,
    NAME_WIDTH = 48,
    PAGE_WIDTH = 80,
};

static void group_thousands(struct buffer *out, const char *cell)
{
    const size_t start = strspn(cell, "~-");
    const size_t end = start + strspn(cell + start, "0123456789");

    for (size_t i = 0; cell[i]; i++) {
        buffer_fill(out, ',', i > start && i < end && (end - i) % 3 == 0);
        buffer_putc(out, cell[i]);
    }
}

static struct figure in_printed_unit(const struct summary_line *line)
{
    struct figure figure = line->figure;

    if (quantity_is_clock(line->quantity))
        figure.moments.mean /= NS_PER_MS;
    return figure;
}

static void add_value(struct table *table, const struct summary_style *style,
                      const struct summary_line *line)
{
    struct table alone = {.columns = 1};
    AUTO(buffer_free) struct buffer cell = {0};
    const struct figure figure = line->figure;

    if (quantity_is_clock(line->quantity) && figure.moments.mean >= 10 * NS_PER_US)
        table_printf(&alone, "%s%.2f", figure.quality == QUALITY_ESTIMATE ? "~" : "",
                     figure.moments.mean / NS_PER_MS);
    else
        figure_add_cell(&alone, line->quantity, in_printed_unit(line));
    (style->big_numbers ? group_thousands : buffer_puts)(&cell, buffer_text(&alone.cells));
    table_printf(table, "%*s", VALUE_WIDTH, buffer_text(&cell));
    table->cells.failed |= alone.cells.failed || cell.failed;
    buffer_free(&alone.cells);
}

static void write_name(struct buffer *out, const struct quantity *quantity)
{
    if (*quantity->unit)
        buffer_printf(out, "%s ", quantity_is_clock(quantity) ? "msec" : quantity->unit);
    quantity_write_name(out, quantity);
}

static void write_remarks(struct buffer *out, const struct summary *summary,
                          const struct summary_style *style, const struct summary_line *line)
{
    const struct figure figure = line->figure;
    const ptrdiff_t elapsed = summary_find_quantity(summary, QUANTITY_TIME, ELAPSED_NAME);
    const double seconds = elapsed < 0 ? 0 : summary->quantities.items[elapsed].whole.moments.mean;
    const bool is_event = line->quantity->kind == QUANTITY_EVENT;

    if (!figure.moments.count) {
        buffer_puts(out, line->quantity->reason);
        return;
    }
    if (figure.moments.count > 1)
        buffer_printf(out, "%s%5.2f%%  ", style->charset == CHARSET_UTF8 ? "\u00b1" : "+-",
                      figure_spread(figure));
    if (is_event && !*line->quantity->unit && !line->quantity->level && seconds > 0)
        buffer_printf(out, "%5s/s  ", number_shorten(figure.moments.mean / seconds).text);
    if (figure_coverage(figure) < 100)
        buffer_printf(out, "counted %.0f%%  ", floor(figure_coverage(figure)));
    if (style->verbose && figure.enabled_ns > 0)
        buffer_printf(out, "enabled %.0f ns, running %.0f ns",
                      figure.enabled_ns / (double)summary->runs,
                      figure.running_ns / (double)summary->runs);
}

static void add_lines(struct table *table, const struct summary *summary,
                      const struct summary_style *style, bool times)
{
    AUTO(buffer_free) struct buffer text = {0};

    for (struct summary_line line = {0}; summary_next_line(summary, style, &line);) {
        if ((line.quantity->kind == QUANTITY_TIME) != times || line.quantity->syscall)
            continue;
        if (!isnan(style->at))
            table_printf(table, "%10.3f", style->at);
        if (line.part) {
            part_write_label(&text, line.part);
            table_take(table, &text);
        }
        add_value(table, style, &line);
        write_name(&text, line.quantity);
        table_take(table, &text);
        write_remarks(&text, summary, style, &line);
        table_take(table, &text);
    }
}

static void put_lines(const struct summary *summary, const struct summary_style *style, bool times,
                      struct buffer *out)
{
    const size_t labels = (size_t)!isnan(style->at) + style->parts_only;
    struct table table = {
        .columns = labels + 3,
        .left_aligned = labels,
        .remark_width = NAME_WIDTH,
        .charset = style->charset,
    };

    add_lines(&table, summary, style, times);
    if (table.cells.length && isnan(style->at))
        buffer_putc(out, '\n');
    table_finish(&table, out);
}

static void put_each_run(const struct summary *summary, struct buffer *out)
{
    const ptrdiff_t at = summary_find_quantity(summary, QUANTITY_TIME, ELAPSED_NAME);
    const struct quantity *elapsed = at < 0 ? NULL : &summary->quantities.items[at];

    buffer_putc(out, '\n');
    for (size_t run = 0; elapsed && run < elapsed->values.count; run++)
        buffer_printf(out, "%*.6f  s in run %zu (%+.1f%%)\n", VALUE_WIDTH,
                      elapsed->values.items[run], run + 1,
                      100 * (elapsed->values.items[run] / elapsed->whole.moments.mean - 1));
}

struct ranked {
    size_t part;
    double weight;
};

static DEFINE_ORDER(compare_heaviest_first, struct ranked,
                    a->weight == b->weight ? COMPARE(a->part, b->part)
                                           : COMPARE(b->weight, a->weight));

/* The sorted one, and then the first events that the heaviest program has counts of. */
static size_t choose_columns(const struct summary *summary, size_t heaviest, size_t sorted,
                             size_t out[PROGRAM_COLUMNS])
{
    size_t count = 0;

    out[count++] = sorted;
    for (size_t i = 0; i < summary->quantities.count && count < PROGRAM_COLUMNS; i++) {
        const struct quantity *quantity = &summary->quantities.items[i];

        if (i != sorted && !quantity->syscall && !quantity_is_clock(quantity) &&
            quantity->whole.moments.mean != 0 && summary_figure(summary, heaviest, i).moments.count)
            out[count++] = i;
    }
    return count;
}

static void put_ranked(const struct summary *summary, const struct summary_style *style,
                       const struct ranked *ranked, size_t count, size_t sorted, struct buffer *out)
{
    size_t columns[PROGRAM_COLUMNS];
    const size_t width = choose_columns(summary, ranked[0].part, sorted, columns);
    const size_t shown = MIN(count, style->top ? style->top : DEFAULT_PROGRAMS);
    struct table table = {.columns = width + 2, .charset = style->charset};

    table_add(&table, "");
    for (size_t i = 0; i < width; i++)
        quantity_add_heading(&table, &summary->quantities.items[columns[i]], false);
    table_add(&table, "PROGRAM OR THREAD");
    for (size_t row = 0; row < shown; row++) {
        table_add(&table, "");
        for (size_t i = 0; i < width; i++)
            figure_add_cell(&table, &summary->quantities.items[columns[i]],
                            summary_figure(summary, ranked[row].part, columns[i]));
        table_add(&table, summary->parts.items[ranked[row].part].name);
    }
    buffer_putc(out, '\n');
    table_finish(&table, out);
    if (count > shown)
        buffer_printf(out, "  (and %zu more)\n", count - shown);
}

/* One program alone would only repeat the totals. */
static void put_programs(const struct summary *summary, const struct summary_style *style,
                         struct buffer *out)
{
    const ptrdiff_t sorted = summary_find_named(summary, style->sort ? style->sort : CPU_TIME_NAME);
    AUTO(vector_free) VECTOR(struct ranked) ranked = {0};

    for (size_t i = 0; sorted >= 0 && i < summary->parts.count; i++)
        if (summary->parts.items[i].kind == ENTRY_NAME)
            out->failed |= !VECTOR_PUSH(
                &ranked,
                (struct ranked){i, summary_figure(summary, i, (size_t)sorted).moments.mean});
    VECTOR_SORT(&ranked, compare_heaviest_first);
    if (ranked.count > 1)
        put_ranked(summary, style, ranked.items, ranked.count, (size_t)sorted, out);
}

static void put_title(const struct summary *summary, const struct summary_style *style,
                      struct buffer *out)
{
    buffer_puts(out, "\ncountertop stat: ");
    if (!text_after(summary->scope, "command ") || !*summary->command) {
        text_escape(out, summary->scope, style->charset);
        buffer_puts(out, *summary->command ? ", during " : "");
    }
    text_escape(out, summary->command, style->charset);
    if (summary->runs > 1)
        buffer_printf(out, "  (mean of %" PRIu64 " runs)", summary->runs);
    buffer_putc(out, '\n');
}

static void put_notes(const struct summary *summary, const struct summary_style *style,
                      struct buffer *out)
{
    AUTO(buffer_free) struct buffer inert = {0};

    buffer_putc(out, '\n');
    VECTOR_FOR_EACH (note, &summary->notes) {
        buffer_clear(&inert);
        text_escape(&inert, *note, style->charset);
        buffer_puts(out, "note:");
        text_wrap(out, strlen("note:  "), PAGE_WIDTH, buffer_text(&inert));
        out->failed |= inert.failed;
    }
}

void summary_write_text(const struct summary *summary, const struct summary_style *style,
                        struct buffer *out)
{
    struct summary_style times = *style;

    if (!isnan(style->at)) {
        put_lines(summary, style, false, out);
        summary_write_syscalls(summary, style, out);
        return;
    }
    times.parts_only = times.metrics_only = false;
    put_title(summary, style, out);
    put_lines(summary, style, false, out);
    put_lines(summary, &times, true, out);
    if (style->each_run)
        put_each_run(summary, out);
    summary_write_syscalls(summary, style, out);
    if (!style->parts_only && !style->times_only && !style->metrics_only)
        put_programs(summary, style, out);
    put_notes(summary, style, out);
}
