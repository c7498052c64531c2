#include "countertop/base/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    GAP = 2,
    MAX_PADDING = 64, /* one long cell must not widen every row */
};

void table_add(struct table *table, const char *text)
{
    text_escape(&table->cells, text, table->charset);
    buffer_putc(&table->cells, '\0');
}

void table_take(struct table *table, struct buffer *text)
{
    table_add(table, buffer_text(text));
    table->cells.failed |= text->failed;
    buffer_clear(text);
}

void table_printf(struct table *table, const char *format, ...)
{
    AUTO(buffer_free) struct buffer text = {0};

    FORWARD_FORMAT(format, buffer_vprintf, &text);
    table_take(table, &text);
}

void table_add_all(struct table *table, const char *const *texts)
{
    while (*texts)
        table_add(table, *texts++);
}

void table_add_change(struct table *table, const char *mark, double percent)
{
    if (!isfinite(percent))
        table_add(table, isnan(percent) ? "" : "new");
    else if (percent != 0 && fabs(percent) < 0.05)
        table_printf(table, "%s%+.1g%%", mark, percent);
    else
        table_printf(table, "%s%+.1f%%", mark, percent);
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    size_t size;
    uint32_t code;

    for (; *text && (size = utf8_decode(text, 4, &code)); text += size)
        width += size == 1 ? 1 : (size_t)abs(wcwidth((wchar_t)code));
    return width;
}

static void end_line(struct buffer *out)
{
    while (out->length && out->data[out->length - 1] == ' ')
        buffer_set_length(out, out->length - 1);
    buffer_putc(out, '\n');
}

static bool is_remark(const struct table *table, size_t column)
{
    return table->remark_width && column + 2 == table->columns;
}

static void put_cell(const struct table *table, size_t column, size_t width, const char *cell,
                     struct buffer *out)
{
    const size_t used = width_of(cell);
    const size_t padding = width - MIN(width, used);
    const bool left = column < table->left_aligned || is_remark(table, column);

    if (column + 1 == table->columns) {
        buffer_puts(out, cell);
        end_line(out);
        return;
    }
    buffer_fill(out, ' ', left ? 0 : padding);
    buffer_puts(out, cell);
    buffer_fill(out, ' ', GAP + (left ? padding : 0));
}

void table_finish(struct table *table, struct buffer *out)
{
    size_t *widths = calloc(table->columns, sizeof *widths);
    const char *const first = buffer_text(&table->cells);
    const char *const end = first + (widths ? table->cells.length : 0);
    size_t index = 0;

    for (const char *cell = first; cell < end; cell += strlen(cell) + 1) {
        const size_t width = width_of(cell);
        const size_t column = index++ % table->columns;

        if (is_remark(table, column))
            widths[column] = MAX(widths[column], MIN(width, table->remark_width));
        else if (width <= MAX_PADDING)
            widths[column] = MAX(widths[column], width);
    }
    index = 0;
    for (const char *cell = first; cell < end; cell += strlen(cell) + 1) {
        const size_t column = index++ % table->columns;

        put_cell(table, column, widths[column], cell, out);
    }
    out->failed |= !widths || table->cells.failed;
    free(widths);
    buffer_free(&table->cells);
}
