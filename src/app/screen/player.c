/* Plays a recording at its own pace, and fetches the frames that the history lacks. */
#include "app/screen/loop.h"
#include "countertop/base/clock.h"
#include "countertop/store/archive.h"

enum {
    LEAD_IN_FRAMES = 60, /* read before a frame that is jumped to, for its graph */
    TURN_MS = 30,        /* at high speeds, the frames of this long are painted as one */
    SURVEY_TURN_MS = 100,
};

/* The frame after the history's last; NULL at the end. */
static const struct frame *peek(struct screen *screen)
{
    while (!screen->upcoming && !screen->source_ended) {
        struct update update = {0};

        screen->source->ops->next(screen->source, &update);
        if (update.kind == UPDATE_FRAME)
            screen->upcoming = update.frame;
        else
            screen_take_update(screen, &update);
    }
    return screen->upcoming;
}

static bool fetch(struct screen *screen)
{
    const struct update update = {.kind = UPDATE_FRAME, .frame = peek(screen)};

    if (!update.frame)
        return false;
    screen->upcoming = NULL;
    screen_take_update(screen, &update);
    return !screen->leaving;
}

static bool advance(struct screen *screen)
{
    const uint64_t next = view_position(screen->view) + 1;

    if (next >= history_end(view_history(screen->view)) && !fetch(screen))
        return false;
    view_go_to(screen->view, next);
    screen->stale = true;
    return true;
}

/* Starts the history afresh, so that it ends at that moment. */
static void reload(struct screen *screen, uint64_t moment_ns)
{
    struct history *history = view_history(screen->view);
    const struct frame *known = view_frame(screen->view) ? view_frame(screen->view) : peek(screen);
    const uint64_t lead_in =
        known ? LEAD_IN_FRAMES * MAX(known->schema->delay_ns, known->interval_ns) : 0;
    struct error err;

    screen->scanning = false;
    if (!screen->source->ops->seek(screen->source, moment_ns - MIN(lead_in + 1, moment_ns), &err)) {
        view_error(screen->view, &err);
        return;
    }
    frame_unref(screen->upcoming);
    screen->upcoming = NULL;
    screen->source_ended = false;
    if (!peek(screen))
        return;
    history_clear(history);
    while (fetch(screen) && peek(screen) && frame_moment(screen->upcoming) <= moment_ns) {
        if (!history_shorten(history, LEAD_IN_FRAMES)) {
            error_no_memory(&err);
            screen_fail(screen, &err);
        }
    }
    view_go_to(screen->view, history_end(history) - 1);
}

void player_seek(struct screen *screen, uint64_t moment_ns)
{
    view_set_paused(screen->view, true);
    reload(screen, moment_ns);
}

void player_step(struct screen *screen, int steps)
{
    struct view *view = screen->view;

    while (steps > 0 && advance(screen))
        steps--;
    if (steps > 0)
        view_message(view, "This is the last frame");
    if (steps >= 0)
        return;
    reload(screen, frame_moment(view_frame(view)));

    const uint64_t kept = view_position(view) - history_first(view_history(view));
    if (!kept)
        view_message(view, "This is the first frame");
    view_go_to(view, view_position(view) - MIN(kept, (uint64_t)-steps));
}

static bool scan(struct screen *screen, struct survey *survey, uint64_t until_ns, struct error *err)
{
    struct archive *archive = screen->source->archive;
    const struct range range = eras_range(archive_eras(archive));
    const double length = (double)(range.last_ns - range.first_ns) + 1;
    const bool begun = screen->scanning;
    struct update update;

    screen->scanning = true;
    if (!begun && !archive_seek(archive, 0, err))
        return false;
    do {
        archive_next(archive, &update);
        if (update.frame) {
            view_survey_frame(screen->view, update.frame);
            survey->progress =
                MIN((double)(frame_moment(update.frame) - range.first_ns) / length, 0.99);
        }
        frame_unref(update.frame);
    } while (update.kind != UPDATE_END && clock_monotonic_ns() < until_ns);
    if (update.kind == UPDATE_END)
        survey->progress = 1;
    *err = update.message;
    return !update.failed;
}

void player_end_scan(struct screen *screen)
{
    if (screen->scanning)
        reload(screen, frame_moment(view_frame(screen->view)));
}

void player_survey(struct screen *screen)
{
    const uint64_t until_ns = clock_monotonic_ns() + SURVEY_TURN_MS * NS_PER_MS;
    struct view *view = screen->view;
    struct survey *survey = view_survey(view);
    struct error err;

    if (!survey)
        return;

    const bool ok = view_surveys_frames(view)
                        ? scan(screen, survey, until_ns, &err)
                        : archive_survey(screen->source->archive, survey, until_ns, &err);
    const struct request request = view_take_survey(view, ok ? NULL : &err);
    if (request.kind == REQUEST_SEEK)
        player_seek(screen, request.moment_ns);
    else if (!view_surveys_frames(view))
        player_end_scan(screen);
    screen->message_end_at = clock_monotonic_ns() + MESSAGE_NS;
    screen->stale = true;
}

void player_start(struct screen *screen)
{
    if (screen->source->start_ns)
        player_seek(screen, screen->source->start_ns);
    else
        fetch(screen);
}

/* How long the next frame took, at the present speed; NEVER at the end. */
static uint64_t next_wait(struct screen *screen)
{
    const struct frame *next =
        history_at(view_history(screen->view), view_position(screen->view) + 1);

    if (!next)
        next = peek(screen);
    if (!next)
        return NEVER;
    return (uint64_t)((double)MIN(next->interval_ns, MAX_DELAY_MS * NS_PER_MS) /
                      view_speed(screen->view));
}

uint64_t player_play(struct screen *screen)
{
    const uint64_t began = clock_monotonic_ns();

    if (view_paused(screen->view) || screen->leaving) {
        screen->shown_at = 0;
        return NEVER;
    }
    if (!screen->shown_at)
        screen->shown_at = began;
    for (uint64_t wait; (wait = next_wait(screen)) != NEVER;) {
        if (screen->shown_at + wait > began)
            return MAX(screen->shown_at + wait, began + TURN_MS * NS_PER_MS);
        if (!advance(screen))
            break;
        screen->shown_at += wait;
        if (clock_monotonic_ns() > began + TURN_MS * NS_PER_MS) {
            screen->shown_at = began; /* reading cannot keep up, so it runs up no debt */
            return 0;
        }
    }
    view_set_paused(screen->view, true);
    screen->stale = true;
    return NEVER;
}
