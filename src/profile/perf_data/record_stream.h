/* The records of one file, one at a time, unpacked where `perf record -z` packed them. The file is
 * read rather than mapped, so that it may be a pipe, or shrink meanwhile. */
#pragma once

#include <zstd.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "profile/perf_data/sample.h"

/* From better to worse. */
enum ending {
    ENDING_WHOLE,
    ENDING_CUT,     /* the file stops early */
    ENDING_DAMAGED, /* what follows is not a record */
};

/* Set the first five, and zero the rest. */
struct record_stream {
    int fd; /* borrowed */
    const char *name;
    bool swap;
    uint64_t offset; /* in the file: where it is at first, then the end of the last whole record */
    uint64_t end;    /* UINT64_MAX if the records go on to the end of the file */

    enum ending ending;
    uint64_t to_skip; /* of a payload that follows its record */
    struct buffer window;
    struct cursor unread;
    ZSTD_DStream *unpacker;
    ZSTD_inBuffer packed;
    bool unpacking;
    struct buffer unpacked;
    struct cursor unread_unpacked;
};

/* The record lasts until the next call. After the last, its type is 0 and `ending` is set. */
bool record_stream_next(struct record_stream *stream, struct perf_record *out, struct error *err);

void record_stream_free(struct record_stream *stream);
