#include "countertop/view/grid.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* One character of text as it is shown: itself, or an escape such as \x1b. */
struct shown {
    size_t bytes;
    int width;
    uint32_t code; /* 0 if it is escaped */
};

bool grid_reset(struct grid *grid, int width, int height)
{
    const size_t count = (size_t)width * (size_t)height;
    struct cell *cells = grid->cells;

    if (!cells || width != grid->width || height != grid->height)
        cells = reallocarray(cells, MAX(count, 1), sizeof *cells);
    if (!cells)
        return false;
    for (size_t i = 0; i < count; i++)
        cells[i] = (struct cell){' ', STYLE_PLAIN};
    *grid = (struct grid){grid->glyphs, width, height, cells};
    return true;
}

void grid_free(struct grid *grid)
{
    free(grid->cells);
    *grid = (struct grid){.glyphs = grid->glyphs};
}

void grid_to_text(const struct grid *grid, struct buffer *out)
{
    for (int y = 0; y < grid->height; y++) {
        const struct cell *line = grid_line(grid, y);
        int end = grid->width;

        while (end && line[end - 1].code == ' ')
            end--;
        for (int x = 0; x < end; x++)
            if (line[x].code != CELL_COVERED)
                utf8_append(out, line[x].code);
        buffer_putc(out, '\n');
    }
}

struct pen grid_pen(struct grid *grid, int y)
{
    return (struct pen){grid, y, 0, y >= 0 && y < grid->height ? grid->width : 0};
}

struct pen pen_take(struct pen *pen, int width)
{
    const struct pen part = {pen->grid, pen->y, pen->x, MIN(pen->x + MAX(width, 0), pen->end)};

    pen->x = part.end;
    return part;
}

static void escape(const char *text, size_t bytes, struct buffer *out)
{
    char character[5] = {0};

    memcpy(character, text, bytes);
    text_escape(out, character, CHARSET_ASCII);
}

/* What takes no cell of its own is escaped too: terminals disagree about where it goes. */
static struct shown show_unusual(const struct glyphs *glyphs, const char *text, size_t length)
{
    uint32_t code;
    const size_t bytes = utf8_decode(text, length, &code);
    const bool separates_lines = bytes && (code == 0x2028 || code == 0x2029);

    if (bytes && !separates_lines && glyphs->charset == CHARSET_UTF8 && wcwidth((wchar_t)code) > 0)
        return (struct shown){bytes, wcwidth((wchar_t)code), code};

    AUTO(buffer_free) struct buffer escaped = {0};
    escape(text, MAX(bytes, 1), &escaped);

    return (struct shown){MAX(bytes, 1), (int)escaped.length, 0};
}

static inline struct shown show_next(const struct glyphs *glyphs, const char *text, size_t length)
{
    return *text >= ' ' && *text < 0x7f ? (struct shown){1, 1, (uint32_t)*text}
                                        : show_unusual(glyphs, text, length);
}

static void put(struct pen *pen, enum style style, uint32_t code)
{
    if (pen->x < pen->end)
        grid_line(pen->grid, pen->y)[pen->x++] = (struct cell){code, style};
}

static void put_shown(struct pen *pen, enum style style, const char *text, struct shown shown)
{
    if (shown.code) {
        put(pen, style, shown.code);
        if (shown.width > 1)
            put(pen, style, CELL_COVERED);
        return;
    }

    AUTO(buffer_free) struct buffer escaped = {0};
    escape(text, shown.bytes, &escaped);
    for (size_t i = 0; i < escaped.length; i++)
        put(pen, style, (uint32_t)escaped.data[i]);
}

/* The bytes that fit in `width` cells. */
static size_t fitting(const struct glyphs *glyphs, const char *text, size_t length, int width)
{
    size_t at = 0;

    while (at < length) {
        const struct shown shown = show_next(glyphs, text + at, length - at);

        if (shown.width > width)
            break;
        width -= shown.width;
        at += shown.bytes;
    }
    return at;
}

/* Backs out of a number that would be cut in two. */
static size_t before_cut_number(const char *text, size_t kept)
{
    size_t start = kept;

    if (!isdigit((unsigned char)text[kept]))
        return kept;
    while (start && isdigit((unsigned char)text[start - 1]))
        start--;
    return start && text[start - 1] != ' ' ? kept : start;
}

void pen_bytes(struct pen *pen, enum style style, const char *text, size_t length)
{
    const struct glyphs *glyphs = pen->grid->glyphs;
    const bool whole = fitting(glyphs, text, length, pen_room(pen)) == length;
    const size_t kept =
        whole ? length : before_cut_number(text, fitting(glyphs, text, length, pen_room(pen) - 1));

    for (size_t at = 0; at < kept;) {
        const struct shown shown = show_next(glyphs, text + at, length - at);

        put_shown(pen, style, text + at, shown);
        at += shown.bytes;
    }
    if (!whole) {
        pen_repeat(pen, style, glyphs->cut, 1);
        pen->x = pen->end;
    }
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    pen_bytes(pen, style, text, strlen(text));
}

void pen_tail(struct pen *pen, enum style style, const char *text)
{
    const struct glyphs *glyphs = pen->grid->glyphs;
    const char *end = text + strlen(text);
    int width = text_cells(glyphs, text);

    if (width > pen_room(pen))
        pen_repeat(pen, style, glyphs->cut, 1);
    while (text < end && width > pen_room(pen)) {
        const struct shown shown = show_next(glyphs, text, (size_t)(end - text));

        width -= shown.width;
        text += shown.bytes;
    }
    pen_text(pen, style, text);
}

void pen_number(struct pen pen, enum style style, const char *text)
{
    int width = text_cells(pen.grid->glyphs, text);

    if (width > pen_room(&pen)) {
        text = pen.grid->glyphs->cut;
        width = 1;
    }
    pen_take(&pen, pen_room(&pen) - width);
    pen_text(&pen, style, text);
}

void pen_repeat(struct pen *pen, enum style style, const char *glyph, int count)
{
    uint32_t code = ' ';

    utf8_decode(glyph, strlen(glyph), &code);
    for (int i = 0; i < count; i++)
        put(pen, style, code);
}

void pen_restyle(struct pen pen, enum style style)
{
    for (int x = pen.x; x < pen.end; x++)
        grid_line(pen.grid, pen.y)[x].style = style;
}

int text_cells(const struct glyphs *glyphs, const char *text)
{
    const size_t length = strlen(text);
    int width = 0;

    for (size_t at = 0; at < length;) {
        const struct shown shown = show_next(glyphs, text + at, length - at);

        width += shown.width;
        at += shown.bytes;
    }
    return width;
}

size_t text_line_length(const struct glyphs *glyphs, const char *text, size_t length, int width)
{
    const size_t most = fitting(glyphs, text, length, width);

    if (most == length)
        return length;
    for (size_t at = most; at; at--)
        if (text[at] == ' ')
            return at;
    return most ? most : show_next(glyphs, text, length).bytes;
}
