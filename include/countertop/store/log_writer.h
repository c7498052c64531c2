/* Appends frames to a log, each as a line of JSON. It follows the log's path through a rotation,
 * and goes on after a failure. Each new file and each gap is followed by a key frame. One thread
 * uses a writer. */
#pragma once

#include "countertop/base/error.h"
#include "countertop/frame/frame.h"

struct log_writer;

/* Borrows `path`. Refuses, with EWOULDBLOCK, a log that another run is writing. If an earlier run
 * was cut off in the middle of a line, that line is ended, so that only it is lost. */
struct log_writer *log_writer_open(const char *path, struct error *err);
/* Accepts NULL. */
void log_writer_close(struct log_writer *writer);

/* Never waits. False if this frame is not written, or not yet: with EAGAIN if the reason is a
 * reader that is too far behind. */
bool log_writer_add(struct log_writer *writer, const struct frame *frame, struct error *err);

/* Where the log is a pipe whose reader is behind: poll this for room, and then send. Else -1. */
int log_writer_fd(const struct log_writer *writer);
bool log_writer_send(struct log_writer *writer, struct error *err);

/* Writes all that is due, and the last frame even if it fell in a gap. It waits for the reader. */
bool log_writer_flush(struct log_writer *writer, struct error *err);

/* The frames go back to a key frame: leave out those that this run has logged. */
void log_writer_skip_own(struct log_writer *writer);
/* The frames begin in the past: leave out those up to the last that an earlier run logged. */
void log_writer_skip_earlier(struct log_writer *writer);

/* The run is ending: from now on, wait only briefly for a reader that takes nothing. */
void log_writer_hurry(struct log_writer *writer);
