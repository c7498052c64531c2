/* Where frames come from: the sampler, a log, a pipe or a socket. Whoever shows them cannot tell
 * which, beyond what it may ask of the source. Only the main thread uses one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "countertop/frame/command.h"

struct source;

struct source_ops {
    /* Never waits. Call it until it gives UPDATE_NONE, then poll `fd`. A recording never gives
     * UPDATE_NONE: its reader sets the pace. After UPDATE_END there are only more of the same. */
    void (*next)(struct source *source, struct update *out);

    /* Either fails at once, saying why this source cannot do that, or has a reply follow. Every
     * source takes COMMAND_FINISH: send it and read on to the end, so that files are complete. */
    bool (*command)(struct source *source, const struct command *command, struct error *err);

    /* Recordings only, else NULL. The next frame is the last key frame at or before that moment,
     * or the first there is. It also works after UPDATE_END. */
    bool (*seek)(struct source *source, uint64_t moment_ns, struct error *err);

    /* Frees what the source holds. Returns the exit status of the command that it ran; else 0. */
    int (*close)(struct source *source);
};

struct source {
    const struct source_ops *ops;
    int fd;            /* for poll(); the same throughout; -1 for a recording */
    const char *label; /* for the screen: "replay of FILE", "attached to PATH"; "" when live */

    /* A log or a socket takes its frames as they come, so keep asking for them. */
    bool feeds_others;

    /* Live sources only, else NULL: the threads are on this machine, and events can be added. */
    struct resolver *resolver;
    const struct scope *scope;

    /* Recordings only, else NULL: for their times and their survey. Frames come through `ops`. */
    struct archive *archive;
    uint64_t start_ns; /* the moment that --at names, or 0 */
};
