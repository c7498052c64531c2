#include "view/widgets/pictures.h"

#include <math.h>
#include <string.h>

enum style picture_heat(double share)
{
    return share >= 0.85 ? STYLE_HOT : share >= 0.5 ? STYLE_WARM : STYLE_COOL;
}

int picture_eighths(double share, int cells)
{
    if (!(share > 0))
        return 0;
    return MAX((int)lround(MIN(share, 1) * cells * EIGHTHS), 1);
}

void picture_bar(struct pen pen, double share, bool graded)
{
    const struct glyphs *glyphs = pen.grid->glyphs;
    const int cells = pen_room(&pen);
    const int eighths = picture_eighths(share, cells);

    for (int cell = 0; cell * EIGHTHS < eighths; cell++)
        pen_repeat(&pen, graded ? picture_heat((double)cell / cells) : STYLE_COOL,
                   eighths - cell * EIGHTHS >= EIGHTHS / 2 ? glyphs->bar : glyphs->bar_tip, 1);
}

void picture_column(struct grid *grid, struct band band, int x, struct value value, double peak,
                    bool marked)
{
    const int eighths = peak > 0 ? picture_eighths(value.number / peak, band.height) : 0;

    for (int level = 0; level < band.height; level++) {
        const int filled = MIN(MAX(eighths - level * EIGHTHS, 0), EIGHTHS);
        struct pen pen = grid_pen(grid, band.y + band.height - 1 - level);
        const char *glyph = grid->glyphs->rise[filled];

        if (!level && !filled)
            glyph = quality_has_value(value.quality)   ? "_"
                    : value.quality == QUALITY_UNKNOWN ? "?"
                                                       : " ";
        if (marked && *glyph == ' ')
            glyph = "|";
        pen_take(&pen, x);
        pen_repeat(&pen,
                   marked          ? STYLE_WARNING
                   : *glyph == ' ' ? STYLE_PLAIN
                                   : STYLE_COOL,
                   glyph, 1);
    }
}

void picture_rule_begin(struct pen *pen, enum style style, const char *title)
{
    pen_repeat(pen, STYLE_FAINT, pen->grid->glyphs->rule, 2);
    pen_take(pen, 1);
    pen_text(pen, style, title);
}

void picture_rule_end(struct pen *pen, const char *remark)
{
    const struct glyphs *glyphs = pen->grid->glyphs;
    const int remark_width = text_cells(glyphs, remark) + 4;

    pen_take(pen, 1);
    if (*remark && remark_width < pen_room(pen)) {
        pen_repeat(pen, STYLE_FAINT, glyphs->rule, pen_room(pen) - remark_width);
        pen_take(pen, 1);
        pen_text(pen, STYLE_PLAIN, remark);
        pen_take(pen, 1);
    }
    pen_repeat(pen, STYLE_FAINT, glyphs->rule, pen_room(pen));
}

void picture_title(struct pen pen, const char *title, const char *remark)
{
    picture_rule_begin(&pen, STYLE_ACCENT, title);
    picture_rule_end(&pen, remark);
}

void picture_scale(struct pen line, const struct schema *schema, struct column column,
                   struct basis basis, struct value top)
{
    const struct pen pen = pen_take(&line, GRAPH_AXIS_WIDTH - 1);
    const struct readout whole = readout_with_unit(schema, column, basis, top);

    pen_number(pen, STYLE_FAINT,
               text_cells(pen.grid->glyphs, whole.text) <= pen_room(&pen)
                   ? whole.text
                   : readout_number(schema, column, basis, top).text);
}

struct readout window_remark(size_t top, size_t page, size_t count)
{
    if (count <= page || !page)
        return (struct readout){0};
    return readout_printf(STYLE_PLAIN, "%zu-%zu of %zu", top + 1, MIN(top + page, count), count);
}

static const char *next_line(const struct grid *grid, const char *text)
{
    return text + text_line_length(grid->glyphs, text, strlen(text), grid->width);
}

int paragraph_height(const struct grid *grid, const char *text, int max)
{
    int lines = 0;

    for (; *text && lines < max; lines++) {
        text = next_line(grid, text);
        text += strspn(text, " ");
    }
    return lines;
}

int paragraph_draw(struct grid *grid, struct band band, enum style style, const char *text)
{
    int lines = 0;

    for (; *text && lines < band.height; lines++) {
        struct pen pen = grid_pen(grid, band.y + lines);
        const char *end = lines + 1 < band.height ? next_line(grid, text) : text + strlen(text);

        pen_bytes(&pen, style, text, (size_t)(end - text));
        text = end + strspn(end, " ");
    }
    return lines;
}
