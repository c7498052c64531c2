/* Bars, columns, rules and paragraphs. A share runs from 0 to 1, and one above 0 always shows. */
#pragma once

#include "countertop/view/readout.h"

enum {
    GRAPH_AXIS_WIDTH = 9 /* the top of the scale, and a space */
};

enum style picture_heat(double share);

/* The share of `cells`, in eighths of a cell. */
int picture_eighths(double share, int cells);

/* Fills that share of the pen's span. A graded bar grows hotter towards its limit. */
void picture_bar(struct pen pen, double share, bool graded);

/* One column of a graph, which `peak` fills. */
void picture_column(struct grid *grid, struct band band, int x, struct value value, double peak,
                    bool marked);

/* A rule across the line, around a title that may go on between the two calls. The remark goes at
 * the right if it fits. */
void picture_rule_begin(struct pen *pen, enum style style, const char *title);
void picture_rule_end(struct pen *pen, const char *remark);
void picture_title(struct pen pen, const char *title, const char *remark);

/* The top of a graph's scale, with its unit where that fits. */
void picture_scale(struct pen line, const struct schema *schema, struct column column,
                   struct basis basis, struct value top);

/* "3-20 of 57"; empty if all is in sight. */
struct readout window_remark(size_t top, size_t page, size_t count);

/* Writes one paragraph on as many of the band's lines as it needs, and returns that number. */
int paragraph_draw(struct grid *grid, struct band band, enum style style, const char *text);
int paragraph_height(const struct grid *grid, const char *text, int max);
