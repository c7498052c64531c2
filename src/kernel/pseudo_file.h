/* Reading the kernel's own text files. On failure errno says why. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"

/* Replaces `out` with the whole file. Sets errno, to 0 on success: a parser that then fails leaves
 * no older cause behind. */
bool pseudo_file_read(const char *path, struct buffer *out);
/* The same for a file that is read often, since opening it costs more than reading. Unless `kept`
 * is NULL, the descriptor stays there: -1 at first, and the caller's to close. */
bool pseudo_file_reread(int *kept, const char *path, struct buffer *out);

/* The text after "KEY" on the line that starts so, without leading blanks; or NULL. */
const char *pseudo_file_field(const char *text, const char *key);
