/* Reading the kernel's own text files. On failure errno says why. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"

/* Both replace `out` with the whole file. The second starts again from its beginning. */
bool pseudo_file_read(const char *path, struct buffer *out);
bool pseudo_file_reread(int fd, struct buffer *out);

/* The text after "KEY" on the line that starts so, without leading blanks; or NULL. */
const char *pseudo_file_field(const char *text, const char *key);
