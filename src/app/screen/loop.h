/* The main loop behind the screen, shared by its files: it joins a source, a view and a terminal.
 */
#pragma once

#include "app/screen/live_profile.h"
#include "app/sources/source.h"
#include "countertop/options/options.h"
#include "countertop/term/terminal.h"
#include "countertop/view/view.h"

#define NEVER      UINT64_MAX
#define NOTES_NS   (8 * NS_PER_SECOND)
#define MESSAGE_NS (5 * NS_PER_SECOND)

/* Times named `_at` are on the monotonic clock. */
struct screen {
    const struct options *options;
    struct source *source;
    struct view *view;
    struct terminal *terminal; /* NULL until there is something to show */
    struct grid grid;
    int signals;

    bool stale; /* the view has changed since it was painted */
    bool leaving;
    bool source_ended;
    bool source_behind; /* it may have updates that its descriptor does not show */
    uint64_t frames;
    const struct frame *last; /* of a command; or NULL */
    struct error ending;      /* the first failure, or else the source's last word */
    bool failed;
    struct buffer notices; /* to repeat once the screen has gone */

    uint64_t ticket;       /* of the last command */
    uint64_t keys_wait_at; /* keys wait for its reply until then, so that each sees the last one's
                              effect */
    uint64_t message_end_at;
    uint64_t notes; /* as view_shown_notes() last gave them */
    uint64_t notes_end_at;

    const struct frame *upcoming; /* read from a recording, and not yet shown */
    bool scanning;                /* a survey has taken its reader away from there */
    uint64_t shown_at;            /* when playing reached the frame on the screen */

    bool holds_syscalls;
    uint64_t syscalls_ticket; /* of the last request to hold or release them */

    struct live_profile *profile;
    uint64_t profile_due_at;
};

/* Ends the loop, with this error to report. */
void screen_fail(struct screen *screen, const struct error *err);
/* Any update but UPDATE_NONE. */
void screen_take_update(struct screen *screen, const struct update *update);
/* Into `grid`. False when memory runs out. */
bool screen_draw(struct screen *screen);

/* Prints the totals of a command, once the screen has gone. */
void screen_leave_totals(const struct screen *screen);

void screen_serve_request(struct screen *screen, const struct request *request);
/* Takes in samples, and stops sampling once their functions have left the screen. */
void screen_tend_profile(struct screen *screen, bool readable);
/* Has system calls counted for as long as they are on the screen. */
void screen_tend_syscalls(struct screen *screen);

/* Playing a recording. player_play() shows what is due, and returns when the next frame is. */
void player_start(struct screen *screen);
uint64_t player_play(struct screen *screen);
void player_step(struct screen *screen, int steps);
void player_seek(struct screen *screen, uint64_t moment_ns);
/* Works for a moment on the survey that the view waits for, if there is one. */
void player_survey(struct screen *screen);
/* Before a key, which ends a survey that reads every frame. */
void player_end_scan(struct screen *screen);
