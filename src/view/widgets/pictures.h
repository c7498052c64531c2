/* Bars, columns and rules. A share runs from 0 to 1, and one above 0 always shows. */
#pragma once

#include "countertop/view/grid.h"

enum style picture_heat(double share);

/* The share of `cells`, in eighths of a cell. */
int picture_eighths(double share, int cells);

/* Fills that share of the pen's span. A graded bar grows hotter towards its limit. */
void picture_bar(struct pen pen, double share, bool graded);

/* A rule across the line, around a title that is written between the two calls. The remark goes at
 * the right if it fits. */
void picture_rule_begin(struct pen *pen);
void picture_rule_end(struct pen *pen, const char *remark);
