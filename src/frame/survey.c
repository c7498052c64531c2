#include "countertop/frame/survey.h"

struct survey_point survey_point_of(const struct frame *frame, struct column column)
{
    return (struct survey_point){
        .moment_ns = frame_moment(frame),
        .interval_ns = frame->interval_ns,
        .value = column_value(frame, &frame->all, column, (struct basis){0}),
        .cut_short = frame_was_cut_short(frame),
    };
}

bool survey_point_beats(const struct survey_point *point, const struct survey_point *other)
{
    if (!quality_has_value(point->value.quality) || !quality_has_value(other->value.quality))
        return point->value.quality > other->value.quality;
    if (point->cut_short != other->cut_short)
        return other->cut_short;
    return point->value.number > other->value.number;
}

ptrdiff_t survey_bin_of(const struct survey *survey, uint64_t moment_ns)
{
    if (moment_ns < survey->first_ns)
        return -1;
    return (ptrdiff_t)MIN((moment_ns - survey->first_ns) / survey->step_ns, survey->count);
}

void survey_add(struct survey *survey, const struct survey_point *point)
{
    const ptrdiff_t last = survey_bin_of(survey, point->moment_ns);
    const ptrdiff_t start =
        survey_bin_of(survey, point->moment_ns - MIN(point->moment_ns, point->interval_ns));

    for (ptrdiff_t i = MAX(MIN(start + 1, last), 0); i <= last && (size_t)i < survey->count; i++) {
        struct survey_bin *bin = &survey->bins[i];

        if (!bin->has_frames || survey_point_beats(point, &bin->peak))
            bin->peak = *point;
        bin->has_frames = true;
    }
}

void survey_mark_gap(struct survey *survey, uint64_t moment_ns)
{
    const size_t bin = (size_t)survey_bin_of(survey, moment_ns);

    if (bin < survey->count)
        survey->bins[bin].has_gap = true;
}

void survey_clear(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        survey->bins[i] = (struct survey_bin){0};
    survey->progress = 0;
}

const struct survey_bin *survey_peak(const struct survey *survey)
{
    const struct survey_bin *peak = NULL;

    for (size_t i = 0; i < survey->count; i++)
        if (!peak || survey_point_beats(&survey->bins[i].peak, &peak->peak))
            peak = &survey->bins[i];
    return peak && quality_has_value(peak->peak.value.quality) ? peak : NULL;
}
