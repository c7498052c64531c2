/* Writing to a reader that may stall, while signals are blocked and so cannot interrupt a write. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"

struct output {
    int fd;
    const char *name;
    bool may_stall; /* a pipe, a socket or a terminal */
    bool parting;   /* set it once told to stop */
};

struct output output_for(int fd, const char *name);

/* Waits for the reader without limit, but only briefly when parting or when a signal to stop is
 * pending. Giving up on the reader is EPIPE. */
bool output_write(const struct output *output, const struct buffer *bytes, struct error *err);
