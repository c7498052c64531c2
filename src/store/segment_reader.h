/* The frames of one segment after another. After damage it goes on at the next run of frames. */
#pragma once

#include "countertop/frame/command.h"
#include "store/segment.h"

/* Zeroed, but for what segment_reader_init() sets. */
struct segment_reader {
    const char *store; /* for messages */
    struct decoder *decoder;
    ZSTD_DCtx *unpacker;
    struct buffer unpacked;

    int fd; /* -1 between segments */
    struct segment_name name;
    struct buffer bytes;
    size_t position;
    bool in_run;   /* the decoder has had all frames since one that starts a run */
    bool finished; /* its last record has been seen */
    bool told;     /* of damage, since the last frame */
};

/* `overall` is as for a decoder. Free it even if this fails. */
bool segment_reader_init(struct segment_reader *reader, const char *store, bool overall,
                         struct error *err);
void segment_reader_free(struct segment_reader *reader);

bool segment_reader_open(struct segment_reader *reader, int directory,
                         const struct segment_name *name, struct error *err);
void segment_reader_close(struct segment_reader *reader);

/* Goes to the last key frame by that time. False if there is none, which leaves it at the start. */
bool segment_reader_seek(struct segment_reader *reader, uint64_t time_ns);

/* A frame, a notice of damage, a failure, or the end. At the end of a segment that is still being
 * written, UPDATE_NONE. */
void segment_reader_next(struct segment_reader *reader, struct update *out);
