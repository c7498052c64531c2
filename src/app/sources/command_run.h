/* The command after `--`. Without one, all of this does nothing. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "countertop/frame/command.h"
#include "countertop/kernel/launch.h"
#include "countertop/kernel/scope.h"
#include "countertop/options/options.h"

struct command_run {
    enum {
        COMMAND_RUN_NONE,
        COMMAND_RUN_HELD,
        COMMAND_RUN_STARTED,
        COMMAND_RUN_FAILED
    } stage;
    bool cancelled; /* if it is still held, it never runs */
    struct launch launch;
    struct error failure;
    char output_path[PATH_MAX]; /* behind the screen; else "" */
};

/* Takes a zeroed `run`, and holds the command before its exec. A command's scope gets its id. */
bool command_run_prepare(struct command_run *run, const struct options *options, bool for_screen,
                         struct scope *scope, struct error *err);

/* Starts a held command. That waits for the first request for a frame, so that nothing runs unless
 * every output could be opened. True if there is news in `out`. */
bool command_run_advance(struct command_run *run, struct update *out);

bool command_run_ended(struct command_run *run);
/* Leaves `message` alone if the user can see the command for themselves. */
void command_run_describe_end(const struct command_run *run, struct error *message);

/* Ends the command if it still runs, and returns its exit status. */
int command_run_close(struct command_run *run);
