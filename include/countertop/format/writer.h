/* Turns a run of frames into one of the batch formats. One thread uses a writer. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/format/settings.h"

struct printout;

struct format {
    const char *name;
    /* Fails only when memory runs out. */
    bool (*write)(const struct printout *printout, struct buffer *out);
    bool folds_exited;  /* exited threads of one name share a row */
    bool exports;       /* gives a monitoring system the present, so earlier frames are no use */
    bool replaces_file; /* each frame takes the place of the last */
};

/* NULL if there is none of that name. */
const struct format *format_find(const char *name);

struct writer;

/* Borrows the texts of `settings`. NULL when memory runs out. */
struct writer *writer_new(const struct format *format, const struct format_settings *settings);
/* Accepts NULL. */
void writer_free(struct writer *writer);

/* Appends what the format makes of the next frame. Fails if the first has no column to sort by. */
bool writer_add(struct writer *writer, const struct frame *frame, struct buffer *out,
                struct error *err);

/* Takes in a frame that the output has no room for. The next that is written tells of the gap. */
bool writer_skip(struct writer *writer, const struct frame *frame, struct error *err);

/* Appends the last frame, if it was skipped or the settings held it back. */
bool writer_finish(struct writer *writer, struct buffer *out, struct error *err);
