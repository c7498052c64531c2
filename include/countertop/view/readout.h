/* Values, headings and times as the screen spells them. */
#pragma once

#include <stdint.h>

#include "countertop/frame/column.h"
#include "countertop/view/grid.h"

struct readout {
    char text[48];
    enum style style;
};

/* A value that has a number, with ~ if it is an estimate. */
struct readout readout_number(const struct schema *schema, struct column column, struct basis basis,
                              struct value value);
/* The same with its whole unit, to stand alone: "3.01G/s", "98.5%". */
struct readout readout_with_unit(const struct schema *schema, struct column column,
                                 struct basis basis, struct value value);

/* What goes in a cell: the number with its marks, or why there is none. */
struct readout readout_cell(const struct schema *schema, struct column column, struct basis basis,
                            struct value value);
/* The cells that any of the column's values needs. */
int readout_cell_width(const struct schema *schema, struct column column, struct basis basis);

/* Like a cell, but with the whole unit. */
struct readout readout_quantity(const struct schema *schema, struct column column,
                                struct basis basis, struct value value);

/* A change with its sign, as readout_cell() or readout_quantity() spells its size. */
typedef struct readout speller(const struct schema *schema, struct column column,
                               struct basis basis, struct value value);
struct readout readout_change(speller *spell, const struct schema *schema, struct column column,
                              struct basis basis, struct value change);

/* A row's total: in all its digits, where it is a plain count. */
struct readout readout_total(const struct frame *frame, const struct row *row, struct column column,
                             bool raw);

/* ":u", "*" or nothing; the second adds a unit that the column's cells do not carry. */
const char *readout_caveat(const struct schema *schema, struct column column);
struct readout readout_marks(const struct schema *schema, struct column column, struct basis basis);
const char *readout_title(const struct schema *schema, struct column column, struct basis basis);

/* "off", "n/a"...; for an enabled event "on". */
struct readout readout_state(enum event_state state);

/* Never rounded up to 100% or down to 0%. */
struct readout readout_coverage(double share);

/* Both follow `mark`: "1.20ms", and "12.5" without the sign. */
struct readout readout_seconds(const char *mark, double seconds);
struct readout readout_percent(const char *mark, double percent);

/* "250ms", "1s", "2m05s", "3h20m". */
struct readout readout_duration(uint64_t ns);
/* Local time, in a strftime() format. */
struct readout readout_time(uint64_t time_ns, const char *format)
    __attribute__((format(strftime, 2, 0)));

struct readout readout_printf(enum style style, const char *format, ...) PRINTF_LIKE(2, 3);
