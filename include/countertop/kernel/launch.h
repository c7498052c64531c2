/* Runs the user's command, holding it just before its exec until the counters are ready. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "countertop/base/error.h"

/* Exit statuses, as a shell gives them. */
enum {
    LAUNCH_NOT_EXECUTABLE = 126,
    LAUNCH_NOT_FOUND = 127,
    LAUNCH_SIGNALLED = 128, /* plus the signal */
};

struct launch {
    pid_t pid;
    int exit_fd; /* readable once the command has ended */
    int gate_fd;
    bool own_session;
    bool ended;
    int status; /* once ended */
    const char *name;
    uint64_t started_ns; /* by the monotonic clock */
    uint64_t ended_ns;   /* when that was noticed */
    uint64_t user_ns;    /* these two include the children that it waited for */
    uint64_t system_ns;
};

/* Descriptors for the command's stdin, stdout and stderr; -1 keeps ours. */
struct launch_streams {
    int input;
    int output;
    int errors;
    bool own_session; /* keeps it away from our terminal */
};

/* The command gets default signals and the descriptor limit that we have now, so call this before
 * raising it. After success, call launch_close(). */
bool launch_prepare(struct launch *launch, char *const argv[], struct launch_streams streams,
                    struct error *err);

/* Lets it exec, and returns once it has. */
bool launch_release(struct launch *launch, struct error *err);

/* Whether it has ended; does not wait. */
bool launch_check(struct launch *launch);

/* Sends SIGTERM, unless it has ended. */
void launch_terminate(struct launch *launch);

/* Terminates it, waits for a moment, and returns its status. One never released never runs. */
int launch_close(struct launch *launch);
