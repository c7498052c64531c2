/* What a timeline needs of a few minutes of frames, so that it need not read them: a summary, with
 * each column's peak, and a series, with each column's value in each frame. Both are of the row
 * `all`, and in wall time. */
#pragma once

#include "countertop/frame/survey.h"
#include "store/wire.h"

enum {
    OUTLINE_FRAMES = 300 /* a good number for one outline */
};

/* The start of a summary. */
struct extent {
    uint64_t first_ns, last_ns;
    uint64_t first_seq, last_seq;
    uint64_t frames;
};

struct outline_column {
    const char *name;
    VECTOR(struct outline_value) values; /* by frame; it may end early */
    struct survey_point peak;
};

/* Zeroed at first. */
struct outline {
    struct extent extent;
    struct buffer times;
    struct arena names;
    VECTOR(struct outline_column) columns;
    const struct schema *schema;
    VECTOR(struct outline_source) sources; /* that schema's columns */
};

/* Whether the frame can be the next in it: nothing is missing, and the clock has not gone back. */
bool extent_goes_on(const struct extent *extent, uint64_t seq, uint64_t time_ns);

/* False when memory runs out. */
bool outline_add(struct outline *outline, const struct frame *frame);
void outline_write_summary(const struct outline *outline, struct buffer *out);
void outline_write_series(const struct outline *outline, struct buffer *out);
/* Leaves it empty and usable. */
void outline_free(struct outline *outline);

/* These take any bytes. A column that they lack has no value. */
bool summary_read_extent(struct wire summary, struct extent *out);
struct survey_point summary_read_peak(struct wire summary, const char *column);
/* Surveys the frames within `range`. False if the bytes are damaged. */
bool series_survey(struct wire series, uint64_t shift_ns, struct range range,
                   struct survey *survey);
