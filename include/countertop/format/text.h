/* Pieces of the text format that other reports share. */
#pragma once

#include "countertop/base/table.h"
#include "countertop/frame/column.h"

/* Counted, and none happened. */
bool text_is_zero(struct value value);

/* Adds one cell, with at least three significant digits, and never 0 for what is not. */
void text_add_real(struct table *table, const char *mark, double number);

/* Adds one cell: a number in full, ~ before an estimate, or a word for why there is none. */
void text_add_value(struct table *table, const struct frame *frame, const struct row *row,
                    struct column column, struct basis basis);
