/* Surveys of the whole past. The history answers one at once. A recording's stays open until
 * whoever plays it has filled it in, through view_survey(). */
#pragma once

#include "countertop/base/buffer.h"
#include "countertop/frame/survey.h"
#include "countertop/view/history.h"

enum {
    MAX_BINS = 512
};

/* Zeroed at first. */
struct inquiry {
    struct survey survey;
    bool open;
    struct buffer column;
    struct survey_bin bins[MAX_BINS];
};

/* Which moments each bin takes. */
struct binning {
    uint64_t first_ns, step_ns;
    size_t count;
};

/* Empties the bins, and opens it. */
void inquiry_ask(struct inquiry *inquiry, const char *column, struct binning binning);
bool inquiry_asks(const struct inquiry *inquiry, const char *column, struct binning binning);
void inquiry_answer_from(struct inquiry *inquiry, const struct history *history);
/* Leaves it as at first. */
void inquiry_free(struct inquiry *inquiry);
