#include "view/widgets/pictures.h"

#include <math.h>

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

void picture_rule_begin(struct pen *pen)
{
    pen_repeat(pen, STYLE_FAINT, pen->grid->glyphs->rule, 2);
    pen_take(pen, 1);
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
