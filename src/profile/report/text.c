#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "countertop/base/clock.h"
#include "countertop/base/table.h"
#include "profile/report/report.h"

enum {
    LABEL_WIDTH = 10,
    NUMBER_WIDTH = 7,
    WIDEST_REMARK = 28,
    WEIGHT_WIDTH = 15,
};

static void add_summary(const struct report *report, struct buffer *out)
{
    const struct session *session = report->session;

    buffer_printf(out, "%-*s%" PRIu64, LABEL_WIDTH, "samples", report->samples);
    if (session->recording.ended)
        buffer_printf(out, " in %.2f s", (double)session->recording.duration_ns / NS_PER_SECOND);
    buffer_printf(out, ", %" PRIu64 " lost", losses_total(&session->losses));
    if (session->losses.throttled)
        buffer_printf(out, ", throttled %" PRIu64 " times", session->losses.throttled);
    if (report->reading.ending != ENDING_WHOLE)
        buffer_puts(out, ", truncated");
    if (report->wholeness.stacks) {
        buffer_printf(out, "\n%-*s", LABEL_WIDTH, "stacks");
        wholeness_describe(&report->wholeness, out);
    }
    buffer_putc(out, '\n');
}

static void add_number(struct table *cells, double value, int decimals, const char *unit)
{
    if (isnan(value))
        table_add(cells, "-");
    else
        table_printf(cells, "%.*f%s", decimals, value, unit);
}

/* The headings are padded, so that the tables of different events line up. */
static struct table begin_table(const struct ranking_kind *kind, enum charset charset)
{
    struct table cells = {.columns = 3, .charset = charset};

    if (kind->has_no_share)
        table_printf(&cells, "%*s", WEIGHT_WIDTH, "EVENTS");
    else
        table_printf(&cells, "%*s", NUMBER_WIDTH, "SHARE");
    table_printf(&cells, "%*s", NUMBER_WIDTH + 2, "SAMPLES");
    for (const struct ranking_column *column = kind->columns; column->key;
         column++, cells.columns++)
        table_printf(&cells, "%*s", NUMBER_WIDTH, column->heading);
    if (kind->remark_key) {
        char heading[WIDEST_REMARK] = "";

        for (size_t i = 0; kind->remark_key[i]; i++)
            heading[i] = (char)toupper((unsigned char)kind->remark_key[i]);
        table_add(&cells, heading);
        cells.remark_width = WIDEST_REMARK;
        cells.columns++;
    }
    table_add(&cells, kind->name_heading);
    return cells;
}

static int decimals_of(enum measure measure)
{
    if (measure == MEASURE_TOTAL_MS || measure == MEASURE_MEAN_MS || measure == MEASURE_LONGEST_MS)
        return 3;
    return measure == MEASURE_MEAN_LATENCY || measure == MEASURE_MISPREDICTION_RATE;
}

/* The name comes last, where it can be as long as C++ makes it. */
static void add_row(const struct ranking *table, const struct ranking_row *row, struct table *cells)
{
    if (table->kind->has_no_share)
        add_number(cells, (double)row->weight, 0, "");
    else
        add_number(cells, ranking_share(table, row), 2, "%");
    add_number(cells, (double)row->samples, 0, "");
    for (const struct ranking_column *column = table->kind->columns; column->key; column++)
        add_number(cells, ranking_cell(table, row, column), decimals_of(column->measure), "");
    if (table->kind->remark_key)
        table_add(cells, row->remark);
    table_add(cells, row->name);
}

static void add_rows(const struct report *report, const struct ranking *table,
                     const struct ranking_row *rows, size_t count, struct buffer *out)
{
    const struct ranking_kind *kind = table->kind;
    const size_t shown = report->request.top ? (size_t)MIN(count, report->request.top) : count;
    struct table cells = begin_table(kind, report->request.charset);

    buffer_printf(out, "\n%s: %" PRIu64 " samples", kind->title,
                  table->totals.items[rows->key.event].samples);
    if (kind->by_event) {
        buffer_puts(out, " of ");
        text_escape(out, report->session->recording.events.items[rows->key.event].name,
                    report->request.charset);
    }
    buffer_putc(out, '\n');
    for (size_t i = 0; i < shown; i++)
        add_row(table, &rows[i], &cells);
    table_finish(&cells, out);
    if (shown < count)
        buffer_printf(out, "... and %zu more: --top %zu shows all\n", count - shown, count);
}

static void add_table(const struct report *report, const struct ranking *table, struct buffer *out)
{
    if (!table->rows.count) {
        buffer_printf(out, "\n%s: none\n", table->kind->title);
        if (!table->totals.count && table->kind->needs)
            buffer_printf(out, "There are no samples with %s.\n", table->kind->needs);
    }
    for (size_t at = 0, count; (count = report_rows_of_event(table, at)); at += count)
        add_rows(report, table, &table->rows.items[at], count, out);
}

static void add_tree(const struct report *report, struct buffer *out)
{
    struct table cells = {
        .columns = 4, .remark_width = WIDEST_REMARK, .charset = report->request.charset};

    buffer_printf(out, "\nFunctions and their %s, from %g%% up: %" PRIu64 " samples of ",
                  report->request.by, LEAST_TREE_PERCENT,
                  report->tallies.items[report->stacks_event].samples);
    text_escape(out, report->session->recording.events.items[report->stacks_event].name,
                report->request.charset);
    buffer_putc(out, '\n');
    table_printf(&cells, "%*s", NUMBER_WIDTH, "SELF");
    table_printf(&cells, "%*s", NUMBER_WIDTH, "TOTAL");
    TABLE_ADD(&cells, "OBJECT", "FUNCTION");
    VECTOR_FOR_EACH (row, &report->calls) {
        add_number(&cells, report_tree_percent(report, row->self), 2, "%");
        add_number(&cells, report_tree_percent(report, row->total), 2, "%");
        table_add(&cells, row->function->object);
        table_printf(&cells, "%*s%s", 2 * (int)row->depth, "", row->function->name);
    }
    table_finish(&cells, out);
}

/* There are dozens, so they follow the tables, and give way to a request for few rows. */
static void add_cpuid_leaves(const struct report *report, struct buffer *out)
{
    const struct recording *recording = &report->session->recording;

    if (!recording->cpuid_leaves.count)
        return;
    if (report->request.top) {
        buffer_printf(out, "\n%zu CPUID leaves: -f json lists them\n",
                      recording->cpuid_leaves.count);
        return;
    }
    buffer_puts(out, "\nCPUID leaves\nLEAF        EAX      EBX      ECX      EDX\n");
    VECTOR_FOR_EACH (leaf, &recording->cpuid_leaves) {
        text_escape(out, *leaf, report->request.charset);
        buffer_putc(out, '\n');
    }
}

void report_write_text(const struct report *report, struct buffer *out)
{
    for (const struct report_fact *fact = report->facts; fact->key; fact++) {
        if (!fact->value)
            continue;
        buffer_printf(out, "%-*s", LABEL_WIDTH, fact->label);
        text_escape(out, fact->value, report->request.charset);
        buffer_putc(out, '\n');
    }
    add_summary(report, out);
    if (report_is_tree(report))
        add_tree(report, out);
    else
        add_table(report, &report->table, out);
    if (report->study_table.kind)
        add_table(report, &report->study_table, out);
    add_cpuid_leaves(report, out);
}
