/* The parts of the screen. Each function takes a prepared view, and stays inside its band. */
#pragma once

#include "countertop/view/readout.h"
#include "view/state.h"
#include "view/widgets/pictures.h"

/* The lines above and below the page. */
void draw_header(struct view *view, struct pen pen);
int legend_height(struct view *view, struct grid *grid);
void draw_legend(struct view *view, struct grid *grid, struct band band);
/* Empty while a note is shown, or if there is none. */
struct readout notes_mark(const struct view *view);
int notes_height(const struct view *view, const struct grid *grid);
void draw_notes(struct view *view, struct grid *grid, struct band band);
void draw_detail(struct view *view, struct grid *grid, struct band line, struct band graph);
void draw_footer(struct view *view, struct grid *grid, struct band band);

/* The footer's keys in a pause or a replay; else NULL. */
const struct hint *time_hints(const struct view *view);
