/* The zstd stream in the files of `perf record -z`. The library is loaded when such a file is met,
 * so that nobody else needs it. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "profile/perf_data/cursor.h"

struct unpacker;

struct unpacker *unpacker_open(struct error *err);
/* Accepts NULL. */
void unpacker_close(struct unpacker *unpacker);

enum unpack_result {
    UNPACK_DONE, /* it needs the next part of the stream */
    UNPACK_MORE,
    UNPACK_FAILED, /* the stream is damaged, or `out` ran out of memory */
};

/* Takes some of `packed`, and appends a bounded amount to `out`. */
enum unpack_result unpacker_step(struct unpacker *unpacker, struct cursor *packed,
                                 struct buffer *out);
