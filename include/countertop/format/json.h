/* A frame as one line of JSON: the format of logs, snapshots and the socket.
 *
 * Later releases must read all that this one writes. Add keys freely; a change that would mislead
 * an older reader takes a new version. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/frame/frame.h"

enum {
    JSON_FRAME_VERSION = 1
};

/* Appends the frame and a newline; check `out->failed`. For a file that stands alone, pass a key
 * frame: see ledger_complete(). One that would pass MAX_JSON_BYTES is abridged until it fits. */
void json_write_frame(struct buffer *out, const struct frame *frame);

/* Remembers the last schema, which the frames after a key frame share. One thread uses a reader. */
struct json_reader;

/* NULL when memory runs out. */
struct json_reader *json_reader_new(void);
/* Accepts NULL. */
void json_reader_free(struct json_reader *reader);

/* After a jump: the next frame comes out as a key frame, whatever it says. */
void json_reader_restart(struct json_reader *reader);

/* Takes any bytes. A frame that brings a new schema comes out as a key frame. On failure
 * `err->errnum` is EPROTONOSUPPORT for a newer version, ENOMEM, or else 0. */
const struct frame *json_read_frame(struct json_reader *reader, const char *text, size_t length,
                                    struct error *err);

/* The same with no row but `all`, at a cost that does not grow with the threads. */
const struct frame *json_read_overall(struct json_reader *reader, const char *text, size_t length,
                                      struct error *err);

struct frame_stamp {
    uint64_t seq;
    uint64_t time_ns;
    uint64_t interval_ns;
    bool key;
};

/* Far cheaper than reading the frame, and checks little of it. False if `text` is no frame. */
bool json_peek_frame(const char *text, size_t length, struct frame_stamp *out);

bool json_is_valid(const char *text, size_t length);
