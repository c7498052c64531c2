/* One field of all the rows of a table, as its distances from a guess. Both functions give false
 * when memory runs out, or the frame is too large. */
#pragma once

#include "store/codec/run.h"
#include "store/wire.h"

/* Adds nothing if all values are 0. */
bool column_put(struct run *run, const struct table *table, const struct field *field,
                const uint64_t *values, struct buffer *out);

/* Bytes that make no sense set their `overrun`. */
bool column_take(struct run *run, const struct table *table, const struct field *field,
                 struct wire *bytes, uint64_t *values);
