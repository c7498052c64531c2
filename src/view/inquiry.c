#include "view/inquiry.h"

#include <string.h>

void inquiry_ask(struct inquiry *inquiry, const char *column, struct binning binning)
{
    buffer_clear(&inquiry->column);
    buffer_puts(&inquiry->column, column);
    inquiry->survey = (struct survey){
        .column = buffer_text(&inquiry->column),
        .first_ns = binning.first_ns,
        .step_ns = binning.step_ns,
        .bins = inquiry->bins,
        .count = binning.count,
    };
    survey_clear(&inquiry->survey);
    inquiry->open = true;
}

bool inquiry_asks(const struct inquiry *inquiry, const char *column, struct binning binning)
{
    const struct survey *survey = &inquiry->survey;

    return survey->first_ns == binning.first_ns && survey->step_ns == binning.step_ns &&
           survey->count == binning.count && strcmp(buffer_text(&inquiry->column), column) == 0;
}

void inquiry_answer_from(struct inquiry *inquiry, const struct history *history)
{
    struct survey *survey = &inquiry->survey;
    const struct frame *before = NULL;
    struct column column;
    bool counted = false;

    for (uint64_t at = history_first(history); at < history_end(history); at++) {
        const struct frame *frame = history_at(history, at);
        struct survey_point point = {.moment_ns = frame_moment(frame),
                                     .interval_ns = frame->interval_ns};

        if (!before || before->schema != frame->schema)
            counted = column_find(frame->schema, survey->column, &column);
        if (counted)
            point = survey_point_of(frame, column);
        survey_add(survey, &point);
        if (before && (!seq_follows(frame->seq, before->seq) || frame->time_ns < before->time_ns))
            survey_mark_gap(survey, point.moment_ns);
        before = frame;
    }
    survey->progress = 1;
    inquiry->open = false;
}

void inquiry_free(struct inquiry *inquiry)
{
    buffer_free(&inquiry->column);
    inquiry->survey = (struct survey){0};
    inquiry->open = false;
}
