/* An adaptive Rice code, for columns of noise such as times in nanoseconds. zstd finds nothing in
 * those, and whole bytes would waste a quarter of the room. */
#pragma once

#include "store/wire.h"

void rice_put(struct buffer *out, const uint64_t *numbers, size_t count);
void rice_take(struct wire *wire, uint64_t *numbers, size_t count);
/* What they would take. */
uint64_t rice_bits(const uint64_t *numbers, size_t count);

/* For numbers that are mostly 0: only the others, and the gaps between them. */
void rice_put_sparse(struct buffer *out, const uint64_t *numbers, size_t count);
void rice_take_sparse(struct wire *wire, uint64_t *numbers, size_t count);
