/* What the program says outside the screen and the frame formats. */
#pragma once

#include "countertop/base/backlog.h"
#include "countertop/base/buffer.h"
#include "countertop/base/error.h"

/* Prints the cause and the fix on stderr, inertly, and returns the exit status for the error. */
int report_error(const struct error *err);
void report_warning(const char *format, ...) PRINTF_LIKE(1, 2);

/* Until it is called with NULL, those two append to this backlog, which the caller sends. */
void messages_divert(struct backlog *backlog);

/* Writes `text` to stdout, frees it, and returns the exit status. A closed pipe is no failure. */
int print_and_free(struct buffer *text);

/* The same, or with a `path` other than NULL and "-", replaces that file. */
int save_and_free(struct buffer *text, const char *path);
