/* Which frame is on the screen. */
#include "view/state.h"

void view_go_to(struct view *view, uint64_t position)
{
    const struct frame *frame = history_at(view->history, position);

    if (!frame)
        return;
    view_invalidate(view);
    frame_ref(frame);
    frame_unref(view->frame);
    frame_unref(view->whole);
    view->frame = frame;
    view->whole = NULL;
    view->position = position;
    view->moves++;
    view->horizon = MAX(view->horizon, position);
}

const struct frame *view_frame(const struct view *view)
{
    return view->frame;
}

const struct frame *view_newest_frame(const struct view *view)
{
    const struct frame *newest = history_at(view->history, history_end(view->history) - 1);

    return newest ? newest : view->frame;
}

const struct eras *view_eras(const struct view *view)
{
    return view->settings.recording ? view->settings.eras : history_eras(view->history);
}

struct request view_seek(struct view *view, uint64_t moment_ns)
{
    view->paused = true;
    if (view->settings.recording)
        return (struct request){.kind = REQUEST_SEEK, .moment_ns = moment_ns};
    view_go_to(view, history_find(view->history, moment_ns));
    return NO_REQUEST;
}

const struct frame *view_whole_frame(struct view *view)
{
    if (view->frame && !view->whole)
        view->whole = view->frame->key ? frame_ref(view->frame)
                                       : history_complete(view->history, view->position);
    return view->whole;
}

struct history *view_history(struct view *view)
{
    return view->history;
}

uint64_t view_position(const struct view *view)
{
    return view->position;
}

bool view_paused(const struct view *view)
{
    return view->paused;
}

void view_set_paused(struct view *view, bool paused)
{
    view->paused = paused;
    if (!paused && !view->settings.recording)
        view_go_to(view, history_end(view->history) - 1);
}

double view_speed(const struct view *view)
{
    return view->settings.speed;
}
