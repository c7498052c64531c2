/* What comes from the source: frames, notices, replies and its end. */
#include "app/screen/loop.h"
#include "countertop/base/clock.h"

enum {
    MAX_NOTICE_BYTES = 4096
};

void screen_fail(struct screen *screen, const struct error *err)
{
    if (!screen->failed)
        screen->ending = *err;
    screen->failed = screen->leaving = true;
}

static void take_frame(struct screen *screen, const struct frame *frame)
{
    struct error err;

    if (!screen->leaving && !view_add_frame(screen->view, frame, &err))
        screen_fail(screen, &err);
    if (screen->profile && !live_profile_take_frame(screen->profile, frame))
        view_message(screen->view, "Out of memory: samples are missing");
    if (screen->options->command) {
        frame_unref(screen->last);
        screen->last = frame_ref(frame);
    }
    frame_unref(frame);
    /* A paused recording is being searched, not played. */
    if (!screen->source->ops->seek || !view_paused(screen->view))
        screen->leaving |= ++screen->frames == screen->options->frames;
}

static void take_notice(struct screen *screen, const struct error *notice)
{
    AUTO(buffer_free) struct buffer line = {0};

    view_notice(screen->view, notice);
    /* The first of a command names its output file, as the source does again when it closes. */
    if (screen->options->command && !screen->frames)
        return;
    buffer_printf(&line, "%s%s%s", notice->cause, *notice->remedy ? "; " : "", notice->remedy);
    if (screen->notices.length < MAX_NOTICE_BYTES &&
        !memmem(buffer_text(&screen->notices), screen->notices.length, buffer_text(&line),
                line.length))
        buffer_add(&screen->notices, buffer_text(&line), line.length + 1);
}

static void take_end(struct screen *screen, const struct update *update)
{
    screen->source_ended = true;
    screen->keys_wait_at = 0;
    screen->leaving |= !view_frame(screen->view);
    view_end(screen->view, screen->options->command);
    if (update->failed && !screen->failed) {
        screen->failed = true;
        screen->ending = update->message;
    }
    if (*update->message.cause)
        view_notice(screen->view, &update->message);
}

static void take_reply(struct screen *screen, const struct update *update)
{
    if (update->ticket == screen->ticket)
        screen->keys_wait_at = 0;
    if (update->ticket == screen->syscalls_ticket)
        view_take_syscalls_reply(screen->view, update->failed ? &update->message : NULL);
    else if (!screen->leaving && (update->failed || update->ticket == screen->ticket))
        view_take_reply(screen->view, update->failed ? &update->message : NULL);
    screen->message_end_at = clock_monotonic_ns() + MESSAGE_NS;
}

void screen_take_update(struct screen *screen, const struct update *update)
{
    if (update->kind == UPDATE_FRAME)
        take_frame(screen, update->frame);
    else if (update->kind == UPDATE_REPLY)
        take_reply(screen, update);
    else if (update->kind == UPDATE_NOTICE)
        take_notice(screen, &update->message);
    else
        take_end(screen, update);
    /* It may be that a server has come back, and knows nothing of our hold. */
    if (update->kind == UPDATE_NOTICE && view_wants_syscalls(screen->view))
        screen->holds_syscalls = false;
    screen->stale = true;
}
