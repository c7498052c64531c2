/* Cuts the bytes of a file, a pipe or a socket into records. A zeroed splitter is empty.
 *
 * A record is a line that is not blank. An object that a tool or a person has spread over several
 * lines is one record too. It ends with a } that starts a line, or before a { that does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"

struct splitter {
    struct buffer bytes;
    uint64_t position; /* of `bytes` in the whole input */
    uint64_t lines;    /* before `taken` */
    size_t taken;
    size_t searched; /* no record ends before this */
    uint64_t searched_lines;
    bool ended;
};

/* Without its line end or a byte order mark. Valid until the splitter is next used. */
struct record {
    const char *text;
    size_t length;
    uint64_t position;
    uint64_t line; /* from 1, where the splitter began */
    bool unterminated;
};

/* Reads once; `name` is for messages. Fails with EAGAIN if that would wait, and with EFBIG if a
 * record is past the limit. */
bool splitter_fill(struct splitter *splitter, int fd, const char *name, struct error *err);

/* False if more must be read first, or, once `ended` is set, if there is no more. */
bool splitter_take(struct splitter *splitter, struct record *out);

/* Forgets what was read. The next bytes are those at `position`. */
void splitter_restart(struct splitter *splitter, uint64_t position);
void splitter_free(struct splitter *splitter);
