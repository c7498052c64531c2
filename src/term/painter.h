/* From a grid to ncurses, in colours that read on dark and light backgrounds alike. Needs a current
 * ncurses screen. */
#pragma once

#include <stdbool.h>

#include "countertop/view/grid.h"

struct painter {
    bool color;
    struct grid painted; /* what ncurses holds; empty if that is not known */
};

void painter_start(struct painter *painter, bool color);
/* Forgets what was painted; the painter stays usable. */
void painter_forget(struct painter *painter);

void painter_paint(struct painter *painter, const struct grid *grid);
