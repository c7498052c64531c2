/* The terminal, through ncurses. Nothing here waits for it: one that stops reading only misses
 * pictures. There is one at a time, and only the main thread uses it. */
#pragma once

#include <poll.h>
#include <stdbool.h>

#include "countertop/base/error.h"
#include "countertop/view/grid.h"
#include "countertop/view/keys.h"

struct terminal;

struct terminal_settings {
    bool ascii;
    bool color;
    bool mouse;
    bool in_pipeline; /* the program that feeds it may be reading the terminal too */
};

/* Takes over the terminal on stdout. Keys come from stdin, or from /dev/tty if that is no terminal.
 * The caller handles SIGWINCH, SIGTSTP and SIGCONT. */
struct terminal *terminal_open(const struct terminal_settings *settings, struct error *err);
/* Puts the terminal back as it was. Accepts NULL. */
void terminal_close(struct terminal *terminal);

enum {
    TERMINAL_POLL_COUNT = 2
};

/* Fills in what to poll for; afterwards, terminal_serve() acts on the result. That is false once
 * the terminal is lost. */
void terminal_watch(const struct terminal *terminal, bool for_keys,
                    struct pollfd fds[TERMINAL_POLL_COUNT]);
bool terminal_serve(struct terminal *terminal, const struct pollfd fds[TERMINAL_POLL_COUNT]);

/* False if no key is waiting. */
bool terminal_read(struct terminal *terminal, struct input *out);

/* True while the last picture is still on its way, so that a new one would be stale on arrival. */
bool terminal_busy(const struct terminal *terminal);

/* Makes `grid` a blank one for this terminal. False when memory runs out. */
bool terminal_blank(const struct terminal *terminal, struct grid *grid);
/* Sends only what has changed. */
void terminal_paint(struct terminal *terminal, const struct grid *grid);

/* Takes in the present size, and has the next painting start afresh. */
void terminal_refresh(struct terminal *terminal);

/* Hands the terminal to the shell, and takes it back. Either may be repeated. */
void terminal_leave(struct terminal *terminal);
void terminal_enter(struct terminal *terminal);
