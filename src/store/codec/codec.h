/* Frames to and from the bytes that a store compresses. A run of frames begins with one that stands
 * alone, and each of the others needs all before it. One thread uses an encoder or a decoder. */
#pragma once

#include "countertop/base/error.h"
#include "countertop/frame/frame.h"
#include "store/wire.h"

enum {
    MAX_CODED_BYTES = 512 << 20 /* of one frame in memory */
};

struct encoder;

/* NULL when memory runs out. */
struct encoder *encoder_new(void);
/* Accepts NULL. */
void encoder_free(struct encoder *encoder);

/* Whether the frame can be the next of this run. Never after a failure. */
bool encoder_goes_on(const struct encoder *encoder, const struct frame *frame);

bool encoder_add(struct encoder *encoder, const struct frame *frame, bool starts_run,
                 struct buffer *out, struct error *err);

struct decoder;

/* With `overall`, frames come with no CPUs, sockets or threads, and far faster. One that takes more
 * than `max_bytes` is refused. NULL when memory runs out. */
struct decoder *decoder_new(bool overall, size_t max_bytes);
/* Accepts NULL. */
void decoder_free(struct decoder *decoder);

/* Takes any bytes. A failure ends the run; `err->errnum` is then 0 if they were damaged. */
struct frame *decoder_read(struct decoder *decoder, struct wire bytes, bool starts_run,
                           struct error *err);
