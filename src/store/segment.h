/* A segment is one file of a store: a few minutes of frames, as records that are only ever
 * appended. docs/store-format.md has the layout. */
#pragma once

#include <limits.h>
#include <zstd.h>

#include "countertop/base/error.h"
#include "countertop/base/vector.h"
#include "store/outline.h"

enum {
    STORE_VERSION = 1,
    HEADER_BYTES = 36,
    MAX_SEGMENT_BYTES = 1 << 30,
};

enum record_kind {
    RECORD_KEY_FRAME = 1, /* these two start a run */
    RECORD_FIRST_FRAME,
    RECORD_NEXT_FRAME,
    RECORD_SERIES,
    RECORD_SUMMARY,
    RECORD_END, /* has no body; `seq` and `time_ns` say where the series and the summary begin */
};

struct segment_record {
    uint8_t version;
    uint8_t kind;
    uint64_t seq, time_ns;
    struct wire body;  /* compressed */
    size_t start, end; /* in the bytes in which it was found */
};

static inline bool record_is_frame(const struct segment_record *record)
{
    return record->kind >= RECORD_KEY_FRAME && record->kind <= RECORD_NEXT_FRAME;
}

/* Appends a record of that kind, number and time. Check `out->failed`. */
void record_write(struct buffer *out, ZSTD_CCtx *packer, struct segment_record record,
                  const struct buffer *body);

/* The first whole record that begins at `from` or later. */
bool record_find(const struct buffer *bytes, size_t from, struct segment_record *out);

/* Replaces `out`. `err->errnum` is 0 for damage, and EPROTONOSUPPORT for a newer version. */
bool record_unpack(const struct segment_record *record, ZSTD_DCtx *unpacker, struct buffer *out,
                   struct error *err);

struct segment_name {
    uint64_t number;
    char text[48];
};

typedef VECTOR(struct segment_name) segment_names;

struct segment_name segment_name_for(uint64_t number, uint64_t time_ns);

/* Appends, in order, the segments whose number is above `after`. `store` is for messages. */
bool segments_list(int directory, const char *store, uint64_t after, segment_names *out,
                   struct error *err);

/* A regular file to read, or -1. */
int segment_open(int directory, const char *store, const struct segment_name *name,
                 struct error *err);

/* Appends the records that finish a segment, whose frames end at that offset. Check `out->failed`.
 */
void segment_write_ending(struct buffer *out, ZSTD_CCtx *packer, const struct outline *outline,
                          uint64_t offset);

/* Replaces `out` with the series or the summary. False if the segment does not end as a finished
 * one does. */
bool segment_read_outline(int fd, enum record_kind kind, ZSTD_DCtx *unpacker, struct buffer *out);

/* From its summary, or else from its records. One without frames gives a zeroed extent. */
bool segment_read_extent(int fd, const char *name, ZSTD_DCtx *unpacker, struct extent *out,
                         bool *finished, struct error *err);

/* A writer holds a lock on its segment, which readers only look at. */
void segment_mark_open(int fd);
bool segment_is_open(int fd);
