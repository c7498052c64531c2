#include "app/screen/screen.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/exit_status.h"
#include "app/messages.h"
#include "app/screen/loop.h"
#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/signals.h"
#include "countertop/store/archive.h"

enum {
    DEFAULT_HISTORY_MIB = 128,
    TURN_MS = 20, /* a flood of frames or of keys gives way after this long */
};

enum {
    WATCH_SIGNALS,
    WATCH_SOURCE,
    WATCH_PROFILE,
    WATCH_TERMINAL,
    WATCH_COUNT = WATCH_TERMINAL + TERMINAL_POLL_COUNT,
};

/* NO_COLOR names no file, so it is trusted with any privilege. */
static bool open_terminal(struct screen *screen)
{
    const char *no_color = getenv("NO_COLOR");
    const struct terminal_settings settings = {
        .ascii = screen->options->ascii,
        .color = !screen->options->no_color && !(no_color && *no_color),
        .mouse = !screen->options->no_mouse,
        .in_pipeline =
            screen->options->subcommand == SUBCOMMAND_REPLAY && !screen->source->ops->seek,
    };
    struct error err;

    screen->terminal = terminal_open(&settings, &err);
    if (!screen->terminal)
        screen_fail(screen, &err);
    return screen->terminal;
}

static void take_updates(struct screen *screen)
{
    const uint64_t end_at = clock_monotonic_ns() + TURN_MS * NS_PER_MS;

    do {
        struct update update = {0};

        screen->source->ops->next(screen->source, &update);
        if (update.kind != UPDATE_NONE)
            screen_take_update(screen, &update);
        screen->source_behind = update.kind != UPDATE_NONE && update.kind != UPDATE_END;
    } while (screen->source_behind && clock_monotonic_ns() < end_at);
}

/* Returns true if more keys may be waiting. */
static bool take_keys(struct screen *screen)
{
    const uint64_t end_at = clock_monotonic_ns() + TURN_MS * NS_PER_MS;
    struct input input;

    while (!screen->leaving && !screen->keys_wait_at && terminal_read(screen->terminal, &input)) {
        player_end_scan(screen);

        const struct request request = view_handle(screen->view, input);
        screen_serve_request(screen, &request);
        player_survey(screen);
        screen->stale = true;
        screen->message_end_at = clock_monotonic_ns() + MESSAGE_NS;
        if (clock_monotonic_ns() >= end_at)
            return true;
    }
    return false;
}

/* Stops as Ctrl-Z would have, which it does not where there is no shell to go back to. */
static void suspend(struct screen *screen)
{
    sigset_t stop;

    if (screen->terminal)
        terminal_leave(screen->terminal);
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
}

static void take_signals(struct screen *screen)
{
    struct signalfd_siginfo info;

    while (read(screen->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGTSTP)
            suspend(screen);
        else if (info.ssi_signo != SIGCONT && info.ssi_signo != SIGWINCH)
            screen->leaving = true;
        if (screen->terminal && !screen->leaving)
            terminal_enter(screen->terminal);
        screen->stale = true;
    }
}

/* Frames from elsewhere leave the terminal alone until the first comes: ssh may want a password. */
static void paint(struct screen *screen)
{
    const bool begun = view_frame(screen->view) || screen->source->resolver;

    if (!screen->stale || !begun ||
        (!screen->terminal && (screen->leaving || !open_terminal(screen))))
        return;
    if (!terminal_busy(screen->terminal) && screen_draw(screen)) {
        terminal_paint(screen->terminal, &screen->grid);
        screen->stale = false;
    }
}

static void wait_and_serve(struct screen *screen, uint64_t until)
{
    const uint64_t now = clock_monotonic_ns();
    const uint64_t wait_ns = until - MIN(now, until);
    const struct timespec timeout = {(time_t)(wait_ns / NS_PER_SECOND),
                                     (long)(wait_ns % NS_PER_SECOND)};
    struct pollfd fds[WATCH_COUNT] = {
        [WATCH_SIGNALS] = {screen->signals, POLLIN, 0},
        [WATCH_SOURCE] = {screen->source_ended ? -1 : screen->source->fd, POLLIN, 0},
        [WATCH_PROFILE] = {screen->profile ? live_profile_fd(screen->profile) : -1, POLLIN, 0},
    };

    if (screen->terminal)
        terminal_watch(screen->terminal, !screen->keys_wait_at, &fds[WATCH_TERMINAL]);
    if (ppoll(fds, screen->terminal ? WATCH_COUNT : WATCH_TERMINAL,
              until == NEVER ? NULL : &timeout, NULL) < 0 &&
        errno != EINTR) {
        struct error err;

        error_system(&err, errno, "cannot wait for keys and frames");
        screen_fail(screen, &err);
    }
    if (screen->terminal && !terminal_serve(screen->terminal, &fds[WATCH_TERMINAL]))
        screen->leaving = true;
    if (fds[WATCH_SIGNALS].revents)
        take_signals(screen);
    if (fds[WATCH_SOURCE].revents || screen->source_behind)
        take_updates(screen);
    screen_tend_profile(screen, fds[WATCH_PROFILE].revents);
    screen_tend_syscalls(screen);
}

static void age_notes(struct screen *screen, uint64_t now)
{
    const uint64_t notes = screen->terminal ? view_shown_notes(screen->view) : 0;

    if (notes != screen->notes)
        screen->notes_end_at = now + NOTES_NS;
    screen->notes = notes;
    if (notes && now >= screen->notes_end_at) {
        view_dismiss_notes(screen->view);
        screen->notes = 0;
        screen->stale = true;
    }
}

static void pass_time(struct screen *screen)
{
    const uint64_t now = clock_monotonic_ns();

    age_notes(screen, now);
    if (now >= screen->keys_wait_at)
        screen->keys_wait_at = 0;
    if (now >= screen->message_end_at && view_has_message(screen->view)) {
        view_expire_message(screen->view);
        screen->stale = true;
    }
}

static uint64_t next_deadline(const struct screen *screen)
{
    uint64_t until = screen->source_behind || view_survey(screen->view) ? 0 : NEVER;

    if (screen->keys_wait_at)
        until = MIN(until, screen->keys_wait_at);
    if (view_shown_notes(screen->view) && view_frame(screen->view))
        until =
            MIN(until, screen->notes ? screen->notes_end_at : clock_monotonic_ns() + NS_PER_SECOND);
    if (view_has_message(screen->view))
        until = MIN(until, screen->message_end_at);
    return screen->profile ? MIN(until, screen->profile_due_at) : until;
}

static void run_loop(struct screen *screen)
{
    const bool recording = screen->source->ops->seek;

    screen->source_behind = !recording;
    if (recording)
        player_start(screen);
    for (;;) {
        pass_time(screen);

        const bool keys_left = screen->terminal && take_keys(screen);
        const uint64_t frame_due = recording ? player_play(screen) : NEVER;

        player_survey(screen);
        paint(screen);
        if (screen->leaving)
            return;
        wait_and_serve(screen, keys_left ? 0 : MIN(frame_due, next_deadline(screen)));
    }
}

/* Files are complete only once the source has been read to its end. */
static void finish_source(struct screen *screen)
{
    struct source *source = screen->source;

    screen->leaving = true;
    if (screen->source_ended ||
        !source->ops->command(source, &(struct command){.kind = COMMAND_FINISH}, IGNORE_ERROR))
        return;
    for (take_updates(screen); !screen->source_ended; take_updates(screen))
        if (!screen->source_behind)
            poll(&(struct pollfd){.fd = source->fd, .events = POLLIN}, 1, -1);
}

static struct view *open_view(const struct source *source, const struct options *options)
{
    return view_new(&(struct view_settings){
        .label = source->label ? source->label : "",
        .local = source->resolver,
        .recording = source->ops->seek,
        .eras = source->archive ? archive_eras(source->archive) : NULL,
        .speed = options->speed,
        .history_bytes = (options->history_mib ? options->history_mib : DEFAULT_HISTORY_MIB) << 20,
        .thread_grouping = options->group_by,
        .cpu_grouping = options->cpus_by,
        .basis = {options->totals, options->raw},
        .sort = options->sort,
        .sort_may_be_missing = !option_was_typed(options, "sort"),
        .filter = options->filter,
        .inverted = options->invert,
        .tree = options->tree,
        .show_commands = options->show_commands,
        .by_counter = options->by_counter,
        .hide_zero = options->hide_zero,
    });
}

static int report_ending(const struct screen *screen)
{
    const char *notices = buffer_text(&screen->notices);

    for (size_t at = 0; at < screen->notices.length; at += strlen(notices + at) + 1)
        report_warning("%s", notices + at);
    return screen->failed ? report_error(&screen->ending) : EXIT_OK;
}

int screen_run(struct source *source, const struct options *options)
{
    static const int terminal_signals[] = {SIGWINCH, SIGTSTP, SIGCONT, 0};
    struct screen screen = {
        .options = options,
        .source = source,
        .view = open_view(source, options),
        .stale = true,
    };
    struct error err;

    if (!screen.view) {
        error_no_memory(&err);
        return report_error(&err);
    }
    screen.signals = signals_open(terminal_signals, &err);
    if (screen.signals < 0)
        screen_fail(&screen, &err);
    else
        run_loop(&screen);
    live_profile_close(screen.profile);
    terminal_close(screen.terminal);
    finish_source(&screen);
    screen_leave_totals(&screen);
    frame_unref(screen.last);

    const int status = report_ending(&screen);
    frame_unref(screen.upcoming);
    buffer_free(&screen.notices);
    grid_free(&screen.grid);
    view_free(screen.view);
    file_close(&screen.signals);
    return status;
}
