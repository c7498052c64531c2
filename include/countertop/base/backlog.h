/* Bytes on their way to a reader that may stall, or to a disk that may be full. Whoever has several
 * outputs gives each a backlog, so that none waits for another. */
#pragma once

#include <stdbool.h>

#include "countertop/base/output.h"

struct backlog {
    struct output output;
    struct buffer bytes; /* append to this, then send */
    size_t sent;
};

/* Takes over `fd`, which may be -1. */
struct backlog backlog_for(int fd, const char *name);
/* For a stream that we share with others, and that stays open. Failure leaves `output.fd` at -1. */
struct backlog backlog_for_stream(int fd, const char *name);
/* Drops what is left. False if a network file system says only now that a write failed. */
bool backlog_close(struct backlog *backlog, struct error *err);

size_t backlog_size(const struct backlog *backlog);
/* So far behind that nothing more should be added. */
bool backlog_is_full(const struct backlog *backlog);
void backlog_discard(struct backlog *backlog);

/* The descriptor to poll for room; -1 if nothing waits for a reader. */
int backlog_fd(const struct backlog *backlog);

/* Writes what the reader takes at once. After a failed write the rest is kept for another try. */
bool backlog_send(struct backlog *backlog, struct error *err);
/* Writes it all, and waits as output_write() does. */
bool backlog_drain(struct backlog *backlog, struct error *err);
