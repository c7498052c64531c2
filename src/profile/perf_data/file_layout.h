/* A recording is written in the pipe layout, which can be read wherever it is cut. Once it is whole
 * it gets the ordinary layout, which every reader knows, and no sample has to move for that. */
#pragma once

#include <stdint.h>

#include "countertop/base/buffer.h"

/* `preamble` is how the recording starts: its header, and all that describes its events and its
 * machine. `size` is that of the recording. Makes the `tail` to append to it, and then the `head`
 * to write over its start. Check both for failure. */
void file_layout_make(const struct buffer *preamble, uint64_t size, struct buffer *head,
                      struct buffer *tail);
