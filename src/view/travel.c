/* The keys that move in time. */
#include "view/actions.h"

enum {
    LONG_STEP = 10
};

static const double slowest = 1.0 / 16;
static const double fastest = 1024;

struct request toggle_pause(struct view *view, UNUSED enum action action)
{
    view_set_paused(view, !view->paused);
    return NO_REQUEST;
}

struct request step_in_time(struct view *view, enum action action)
{
    const bool back = action == ACTION_EARLIER || action == ACTION_MUCH_EARLIER;
    const int length = action == ACTION_EARLIER || action == ACTION_LATER ? 1 : LONG_STEP;
    const int steps = back ? -length : length;
    const int64_t wanted = (int64_t)view->position + steps;
    const int64_t first = (int64_t)history_first(view->history);
    const int64_t last = (int64_t)history_end(view->history) - 1;

    if (!back && !view->paused && !view->settings.recording)
        return NO_REQUEST;
    view->paused = true;
    if (view->settings.recording && (wanted < first || wanted > last))
        return (struct request){.kind = REQUEST_STEP, .steps = steps};
    if (wanted < first)
        view_message(view, "This is the oldest frame that is kept");
    else if (wanted > last)
        view_message(view, "This is the newest frame; Z resumes");
    if (!back || (int64_t)view->position > first)
        view_go_to(view, (uint64_t)MIN(MAX(wanted, first), last));
    return NO_REQUEST;
}

struct request change_speed(struct view *view, enum action action)
{
    const double speed = view->settings.speed * (action == ACTION_MORE ? 2 : 0.5);

    view->settings.speed = MIN(MAX(speed, slowest), fastest);
    return NO_REQUEST;
}
