/* The parts of the manual page that come from tables, as roff with the man macros. The build puts
 * them into docs/countertop.1.in. Each appends whole lines to `out`. */
#pragma once

#include "countertop/base/buffer.h"

void manual_write_synopsis(struct buffer *out);
void manual_write_commands(struct buffer *out);
void manual_write_options(struct buffer *out);
void manual_write_keys(struct buffer *out);
void manual_write_marks(struct buffer *out);
