/* One column of `all` over a stretch of time, in bins of equal length. Each bin keeps its peak, so
 * that a spike of one frame shows however many days are surveyed. */
#pragma once

#include "countertop/frame/column.h"
#include "countertop/frame/eras.h"

/* The column in one frame. */
struct survey_point {
    uint64_t moment_ns;
    uint64_t interval_ns;
    struct value value;
    bool cut_short;
};

struct survey_bin {
    struct survey_point peak;
    bool has_frames;
    bool has_gap; /* a restart, a loss or a clock set back comes before one of its frames */
};

struct survey {
    const char *column; /* by name */
    uint64_t first_ns;  /* the moment at which the first bin begins */
    uint64_t step_ns;   /* not 0 */
    struct survey_bin *bins;
    size_t count;
    double progress; /* the share of the frames that has been looked at, 0 to 1 */
};

struct survey_point survey_point_of(const struct frame *frame, struct column column);

/* Any value beats none, and a whole interval one that was cut short. */
bool survey_point_beats(const struct survey_point *point, const struct survey_point *other);

/* The bin of a moment, which may be outside: -1 before, `count` after. */
ptrdiff_t survey_bin_of(const struct survey *survey, uint64_t moment_ns);

/* A point goes into the bin in which its interval ends, and into those that it covers. */
void survey_add(struct survey *survey, const struct survey_point *point);
void survey_mark_gap(struct survey *survey, uint64_t moment_ns);
void survey_clear(struct survey *survey);

/* The bin with the highest peak; NULL if none has a value. */
const struct survey_bin *survey_peak(const struct survey *survey);
