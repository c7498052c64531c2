/* Going to the peak of the whole past. */
#include "view/actions.h"
#include "view/series.h"

static struct request go_to_found_peak(struct view *view)
{
    const struct survey_bin *bin = survey_peak(&view->peak_search.survey);

    if (bin)
        return view_seek(view, bin->peak.moment_ns);
    return view_message(view, "No frame has a value for %s", view->peak_search.survey.column);
}

static void search_recording(struct view *view)
{
    view->paused = true;
    inquiry_ask(&view->peak_search, view_counter(view).name, (struct binning){0, UINT64_MAX, 1});
}

/* A recording has outlines of `all` alone. Another row's peak takes reading every frame, so that
 * waits until the history has no higher one to offer. */
struct request go_to_peak(struct view *view, UNUSED enum action action)
{
    const struct counter_item counter = view_counter(view);
    const bool recording = view->settings.recording;
    uint64_t position = view->position;

    if (!counter.name || counter.family)
        return view_message(view, "Select one counter to go to its peak");

    const bool outlined = recording && series_subject(view)->kind == ENTRY_ALL;
    const bool found = !outlined && series_peak(view, series_whole_stretch(view), &position);
    if (recording && position == view->position) {
        search_recording(view);
    } else if (!found) {
        view_message(view, "The graph has no values");
    } else {
        view->paused = true;
        view_go_to(view, position);
        if (recording)
            view_message(view, "This is the row's peak nearby; p again searches all frames");
    }
    return NO_REQUEST;
}

static struct inquiry *open_inquiry(struct view *view)
{
    return view->peak_search.open ? &view->peak_search
           : view->timeline.open  ? &view->timeline
                                  : NULL;
}

struct survey *view_survey(struct view *view)
{
    if (!view->settings.recording || !view_prepare(view) || !open_inquiry(view))
        return NULL;
    return &open_inquiry(view)->survey;
}

bool view_surveys_frames(struct view *view)
{
    return view->peak_search.open && series_subject(view)->kind != ENTRY_ALL;
}

void view_survey_frame(struct view *view, const struct frame *frame)
{
    survey_add(&view->peak_search.survey,
               &(struct survey_point){frame_moment(frame), frame->interval_ns,
                                      series_value_in(view, frame), frame_was_cut_short(frame)});
}

struct request view_take_survey(struct view *view, const struct error *failure)
{
    struct inquiry *inquiry = open_inquiry(view);
    const double progress = inquiry->survey.progress;

    inquiry->open = !failure && progress < 1;
    if (failure) {
        view_error(view, failure);
    } else if (inquiry == &view->peak_search && inquiry->open) {
        view_message(view, "Looking for the peak: %.0f%% read; any key stops", 100 * progress);
    } else if (inquiry == &view->peak_search) {
        view_expire_message(view);
        return go_to_found_peak(view);
    }
    return NO_REQUEST;
}
