/* The steps by which a summary grows, from frames or from JSON. After a failure, which sets
 * `summary->failed`, they return "" or -1, and take -1. */
#pragma once

#include "countertop/summary/summary.h"

const char *summary_text(struct summary *summary, const char *text);

/* Each finds the like, or adds a copy. */
ptrdiff_t summary_put_quantity(struct summary *summary, const struct quantity *like);
ptrdiff_t summary_put_part(struct summary *summary, const struct part *like);

/* For the run that comes after `earlier` others. */
void summary_put_whole(struct summary *summary, ptrdiff_t quantity, uint64_t earlier,
                       struct figure figure);
void summary_put_figure(struct summary *summary, ptrdiff_t part, ptrdiff_t quantity,
                        struct figure figure);
