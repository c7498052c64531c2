#include "term/painter.h"

#include <curses.h>

enum {
    OWN = -1 /* the terminal's own foreground or background */
};

struct ink {
    short foreground, background;
    attr_t attributes;
};

/* Middle tones, which stand out from black and from white. Eight colours have no such yellow. */
static const struct {
    struct ink of_256, of_8;
    attr_t without_color;
} inks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {{OWN, OWN, 0}, {OWN, OWN, 0}, 0},
    [STYLE_FAINT] = {{244, OWN, 0}, {OWN, OWN, 0}, 0},
    [STYLE_STRONG] = {{OWN, OWN, A_BOLD}, {OWN, OWN, A_BOLD}, A_BOLD},
    [STYLE_ACCENT] = {{32, OWN, A_BOLD}, {COLOR_CYAN, OWN, A_BOLD}, A_BOLD},
    [STYLE_OK] = {{29, OWN, 0}, {COLOR_GREEN, OWN, 0}, 0},
    [STYLE_WARNING] = {{166, OWN, 0}, {COLOR_MAGENTA, OWN, 0}, 0},
    [STYLE_ERROR] = {{196, OWN, A_BOLD}, {COLOR_RED, OWN, A_BOLD}, A_BOLD},
    [STYLE_HEADING] = {{231, 24, 0}, {COLOR_BLACK, COLOR_GREEN, 0}, A_UNDERLINE},
    [STYLE_SORTED] = {{231, 32, A_BOLD}, {COLOR_BLACK, COLOR_CYAN, 0}, A_REVERSE},
    [STYLE_SELECTED] = {{16, 117, 0}, {COLOR_BLACK, COLOR_CYAN, 0}, A_REVERSE},
    [STYLE_ALERT] = {{16, 214, 0}, {COLOR_BLACK, COLOR_YELLOW, 0}, A_REVERSE},
    [STYLE_COOL] = {{36, OWN, 0}, {COLOR_GREEN, OWN, 0}, 0},
    [STYLE_WARM] = {{172, OWN, 0}, {COLOR_YELLOW, OWN, 0}, 0},
    [STYLE_HOT] = {{160, OWN, 0}, {COLOR_RED, OWN, 0}, 0},
};

static struct ink ink_of(const struct painter *painter, enum style style)
{
    const bool has_palette = COLORS >= 256 && COLORS <= 0x7fff; /* more are direct colours */

    if (!painter->color)
        return (struct ink){OWN, OWN, inks[style].without_color};
    return has_palette ? inks[style].of_256 : inks[style].of_8;
}

void painter_start(struct painter *painter, bool color)
{
    *painter = (struct painter){
        .color = color && has_colors() && start_color() == OK && use_default_colors() == OK &&
                 COLOR_PAIRS >= STYLE_COUNT,
    };
    for (enum style style = 1; painter->color && style < STYLE_COUNT; style++)
        init_pair(style, ink_of(painter, style).foreground, ink_of(painter, style).background);
}

void painter_forget(struct painter *painter)
{
    grid_free(&painter->painted);
}

static void paint_cell(const struct painter *painter, int y, int x, struct cell cell)
{
    const struct ink ink = ink_of(painter, cell.style);
    const bool colored = ink.foreground != OWN || ink.background != OWN;
    const wchar_t text[] = {(wchar_t)cell.code, L'\0'};
    cchar_t character;

    if (setcchar(&character, text, ink.attributes, (short)(colored ? cell.style : 0), NULL) == OK)
        mvadd_wch(y, x, &character);
}

static void paint_line(struct painter *painter, const struct grid *grid, int y)
{
    const struct cell *cells = grid_line(grid, y);
    struct cell *painted = painter->painted.cells ? grid_line(&painter->painted, y) : NULL;

    for (int x = 0; x < grid->width; x++) {
        if (painted && painted[x].code == cells[x].code && painted[x].style == cells[x].style)
            continue;
        if (cells[x].code != CELL_COVERED)
            paint_cell(painter, y, x, cells[x]);
        if (painted)
            painted[x] = cells[x];
    }
}

void painter_paint(struct painter *painter, const struct grid *grid)
{
    struct grid *painted = &painter->painted;

    if (!painted->cells || painted->width != grid->width || painted->height != grid->height) {
        erase();
        if (!grid_reset(painted, grid->width, grid->height))
            painter_forget(painter);
    }
    for (int y = 0; y < grid->height; y++)
        paint_line(painter, grid, y);
    refresh();
}
