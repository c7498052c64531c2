/* The frames of a log or a pipe, one at a time and in bounded memory. A damaged line is reported
 * and skipped. One thread uses a reader. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/frame/command.h"

struct log_reader;

/* Borrows `fd`, and `name`, which is for messages. NULL when memory runs out. */
struct log_reader *log_reader_new(int fd, const char *name);
/* Accepts NULL. */
void log_reader_free(struct log_reader *reader);

/* Never waits: after UPDATE_NONE, poll `fd` and ask again. Input without a frame ends in failure.
 */
void log_reader_next(struct log_reader *reader, struct update *out);

/* The byte at which the latest frame begins. */
uint64_t log_reader_position(const struct log_reader *reader);

/* For a regular file: goes to a frame that begins there, and takes it for a key frame. */
bool log_reader_seek(struct log_reader *reader, uint64_t position, struct error *err);
