/* A screenful of cells, and pens that write in it. A pen shows any text inertly and never leaves
 * its span, so nothing drawn with one can overlap its neighbour or act on the terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/view/glyphs.h"

/* What a cell means. Its colour is the terminal's business, and only repeats what the text says. */
enum __attribute__((packed)) style {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_ACCENT,
    STYLE_OK,
    STYLE_WARNING,
    STYLE_ERROR,
    STYLE_HEADING,
    STYLE_SORTED,
    STYLE_SELECTED,
    STYLE_ALERT,
    STYLE_COOL,
    STYLE_WARM,
    STYLE_HOT,
    STYLE_COUNT,
};

enum {
    CELL_COVERED = 0 /* the code of the right half of a wide character */
};

struct cell {
    uint32_t code;
    enum style style;
};

/* A zeroed grid with its glyphs set is empty. */
struct grid {
    const struct glyphs *glyphs;
    int width, height;
    struct cell *cells;
};

/* Leaves the grid blank. False when memory runs out. */
bool grid_reset(struct grid *grid, int width, int height);
void grid_free(struct grid *grid);

static inline struct cell *grid_line(const struct grid *grid, int y)
{
    return &grid->cells[(size_t)y * (size_t)grid->width];
}

/* Appends each line as UTF-8, without its trailing blanks. */
void grid_to_text(const struct grid *grid, struct buffer *out);

/* Whole lines of a grid. */
struct band {
    int y, height;
};

struct pen {
    struct grid *grid;
    int y, x, end;
};

/* For one line. Outside the grid, the pen has no room. */
struct pen grid_pen(struct grid *grid, int y);

/* The pen for a band's first line, without room if the band is empty. */
static inline struct pen band_pen(struct grid *grid, struct band band)
{
    return grid_pen(grid, band.height ? band.y : -1);
}

static inline int pen_room(const struct pen *pen)
{
    return pen->end - pen->x;
}

/* Splits off the next `width` cells, or as many as there are. */
struct pen pen_take(struct pen *pen, int width);

/* These three cut what does not fit and mark the cut; pen_tail() cuts the start. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_bytes(struct pen *pen, enum style style, const char *text, size_t length);
void pen_tail(struct pen *pen, enum style style, const char *text);

/* For numbers, which mislead when cut: all of it at the right, or only the mark of a cut. */
void pen_number(struct pen pen, enum style style, const char *text);

void pen_repeat(struct pen *pen, enum style style, const char *glyph, int count);
/* Restyles the rest of the span. */
void pen_restyle(struct pen pen, enum style style);

/* The cells that a pen would take. */
int text_cells(const struct glyphs *glyphs, const char *text);

/* How many bytes of `text` go on a line of `width` cells, breaking at a space if there is one.
 * At least one character, unless the text is empty. */
size_t text_line_length(const struct glyphs *glyphs, const char *text, size_t length, int width);
