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

/* For a regular file. The next frame is the last key frame at or before that time, or the first. */
bool log_reader_seek(struct log_reader *reader, uint64_t time_ns, struct error *err);

/* For a regular file that has not been read yet: the times of its first and last frames. Refuses a
 * file that is no log. */
bool log_reader_span(struct log_reader *reader, uint64_t *first_ns, uint64_t *last_ns,
                     struct error *err);
