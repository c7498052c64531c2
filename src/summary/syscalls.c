#include "summary/syscalls.h"

#include <math.h>

#include "countertop/base/clock.h"
#include "countertop/base/macros.h"
#include "summary/lines.h"
#include "summary/summary.h"

#define PREFIX    "syscall."
#define ALL_CALLS PREFIX "all.calls"

static const struct figure zero = {.moments.count = 1, .quality = QUALITY_EXACT};

static void pad(struct summary *summary, ptrdiff_t quantity, size_t runs)
{
    while (!summary->failed && summary->quantities.items[quantity].values.count < runs)
        summary_put_whole(summary, quantity, 0, zero);
}

struct destination {
    struct summary *summary;
    ptrdiff_t part;
    enum quality quality;
    struct arena *scratch;
};

static void put_number(const struct destination *to, const char *call, const char *measure,
                       const char *unit, uint64_t number)
{
    struct summary *summary = to->summary;
    const struct figure figure = {.moments = {1, (double)number, 0}, .quality = to->quality};
    const ptrdiff_t quantity = summary_put_quantity(
        summary,
        &(struct quantity){.kind = QUANTITY_EVENT,
                           .name = arena_printf(to->scratch, PREFIX "%s.%s", call, measure),
                           .unit = unit,
                           .syscall = true});

    if (to->part != WHOLE) {
        summary_put_figure(summary, to->part, quantity, figure);
        return;
    }
    pad(summary, quantity, summary->runs);
    summary_put_whole(summary, quantity, summary->runs, figure);
}

static void put_row(const struct destination *to, const struct syscall_row *row)
{
    put_number(to, row->name, "calls", "", row->calls);
    put_number(to, row->name, "errors", "", row->errors);
    put_number(to, row->name, "time_ns", "ns", row->time_ns);
    for (size_t i = 0; i < row->failure_count; i++)
        put_number(to, row->name, row->failures[i].error, "", row->failures[i].calls);
}

void summary_put_syscalls(struct summary *summary, ptrdiff_t part, struct syscall_list list,
                          enum quality quality, struct arena *scratch)
{
    const struct destination to = {summary, part, quality, scratch};
    struct syscall_table table = syscall_table_of(list, SYSCALLS_BY_CALLS, scratch);

    table.whole.name = "all";
    if (table.count || part == WHOLE)
        put_row(&to, &table.whole);
    for (size_t i = 0; i < table.count; i++)
        put_row(&to, &table.rows[i]);
}

static const struct quantity *find_all_calls(const struct summary *summary)
{
    const ptrdiff_t at = summary_find_quantity(summary, QUANTITY_EVENT, ALL_CALLS);

    return at < 0 ? NULL : &summary->quantities.items[at];
}

void summary_fill_syscalls(struct summary *summary)
{
    const struct quantity *all = find_all_calls(summary);

    for (size_t i = 0; all && i < summary->quantities.count; i++)
        if (summary->quantities.items[i].syscall)
            pad(summary, (ptrdiff_t)i, all->values.count);
}

struct figure summary_unmade_call(const struct summary *summary)
{
    const struct quantity *all = find_all_calls(summary);

    return all ? (struct figure){.moments.count = all->whole.moments.count,
                                 .quality = all->whole.quality}
               : (struct figure){0};
}

bool quantity_is_time_in_calls(const struct quantity *quantity)
{
    return quantity->syscall && *quantity->unit;
}

static int compare_lines(const void *left, const void *right)
{
    const struct summary_line *a = left;
    const struct summary_line *b = right;

    return COMPARE((uintptr_t)a->part, (uintptr_t)b->part)
               ?: COMPARE(b->figure.moments.mean, a->figure.moments.mean)
                      ?: COMPARE(a->next, b->next);
}

/* The line is that of the calls. */
static void add_call(struct table *table, const struct summary *summary,
                     const struct summary_line *line)
{
    const char *name = line->quantity->name;
    const size_t stem = strlen(name) - strlen("calls");
    struct figure errors = {0}, time = {0};
    const char *commonest = "-";
    double most = 0;

    VECTOR_FOR_EACH (other, &summary->quantities) {
        if (other == line->quantity || strncmp(other->name, name, stem) != 0)
            continue;

        const struct figure figure = line_figure(summary, line, other);
        if (quantity_is_time_in_calls(other)) {
            time = figure;
        } else if (strcmp(other->name + stem, "errors") == 0) {
            errors = figure;
        } else if (figure.moments.mean > most) {
            most = figure.moments.mean;
            commonest = other->name + stem;
        }
    }
    figure_add_cell(table, line->quantity, line->figure);
    figure_add_cell(table, line->quantity, errors);
    table_printf(table, "%s%.6f", time.quality == QUALITY_ESTIMATE ? "~" : "",
                 time.moments.mean / NS_PER_SECOND);
    table_add(table, commonest);
    table_printf(table, "%.*s", (int)(stem - strlen(PREFIX ".")), name + strlen(PREFIX));
}

void summary_write_syscalls(const struct summary *summary, const struct summary_style *style,
                            struct buffer *out)
{
    const size_t labels = (size_t)!isnan(style->at) + style->parts_only;
    struct table table = {.columns = labels + 6, .left_aligned = labels, .charset = style->charset};
    VECTOR(struct summary_line) lines = {0};
    struct buffer label = {0};

    for (struct summary_line line = {0}; summary_next_line(summary, style, &line);)
        if (line.quantity->syscall && text_after(line.quantity->name, PREFIX) &&
            text_ends_with(line.quantity->name, ".calls"))
            out->failed |= !VECTOR_PUSH(&lines, line);
    VECTOR_SORT(&lines, compare_lines);
    for (size_t i = 0; lines.count && i <= labels; i++)
        table_add(&table, "");
    if (lines.count)
        table_add_all(&table,
                      (const char *[]){"CALLS", "ERRORS", "TIME[s]", "ERROR", "SYSCALL", NULL});
    VECTOR_FOR_EACH (line, &lines) {
        if (!isnan(style->at))
            table_printf(&table, "%10.3f", style->at);
        if (line->part) {
            buffer_clear(&label);
            part_write_label(&label, line->part);
            table_add(&table, buffer_text(&label));
        }
        table_add(&table, "");
        add_call(&table, summary, line);
    }
    buffer_fill(out, '\n', lines.count && isnan(style->at));
    table_finish(&table, out);
    out->failed |= label.failed;
    buffer_free(&label);
    VECTOR_FREE(&lines);
}
