/* The lines of a summary in any format: a figure for each quantity, in the whole or in each part.
 */
#pragma once

#include "countertop/base/table.h"
#include "countertop/summary/formats.h"

struct summary_line {
    const struct part *part; /* NULL for the whole */
    const struct quantity *quantity;
    struct figure figure;
    size_t next; /* zero it to begin */
};

/* Moves on to the next line that the style asks for; false after the last. After the parts comes
 * one of ENTRY_ALL, with the events that none of them has. */
bool summary_next_line(const struct summary *summary, const struct summary_style *style,
                       struct summary_line *line);

/* Another quantity in the same place. */
struct figure line_figure(const struct summary *summary, const struct summary_line *line,
                          const struct quantity *quantity);

/* As perf has them: CPU3, S0, N1, make-812. */
void part_write_label(struct buffer *out, const struct part *part);

/* The standard error as a percentage of the mean; NAN for one run. */
double figure_spread(struct figure figure);
/* The percentage of the time for which it was counted. */
double figure_coverage(struct figure figure);

/* perf gives the two clocks in milliseconds. */
bool quantity_is_clock(const struct quantity *quantity);

/* With perf's :u and our (model). */
void quantity_write_name(struct buffer *out, const struct quantity *quantity);
/* Adds a cell with the name and the unit. */
void quantity_add_heading(struct table *table, const struct quantity *quantity, bool per_second);

/* Adds a cell: the mean, with ~ before an estimate, or a word for why there is none. */
void figure_add_cell(struct table *table, const struct quantity *quantity, struct figure figure);
