/* Text to read and scroll through: the help, the machine report. A zeroed pager is empty. */
#pragma once

#include "countertop/view/grid.h"
#include "countertop/view/keys.h"

struct pager {
    const char *title;
    struct buffer text;           /* a line that is not indented, after a blank one, is a heading */
    size_t top, page, line_count; /* of wrapped lines, as last drawn */
};

void pager_scroll(struct pager *pager, ptrdiff_t lines);
/* False if the action is no movement. */
bool pager_move(struct pager *pager, enum action action);

void pager_draw(struct pager *pager, struct grid *grid, struct band band);

/* Writes one paragraph on as many of the band's lines as it needs, and returns that number. */
int paragraph_draw(struct grid *grid, struct band band, enum style style, const char *text);
int paragraph_height(const struct grid *grid, const char *text, int most);
