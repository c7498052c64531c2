/* What goes against the flow of frames: from a key or a client to whatever makes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "countertop/frame/frame.h"

enum command_kind {
    COMMAND_ENABLE, /* target of these three: an event, a family, a metric's inputs, or "all" */
    COMMAND_DISABLE,
    COMMAND_RESET,
    COMMAND_READ,      /* only ends the interval */
    COMMAND_ADD,       /* target: an event list */
    COMMAND_REMOVE,    /* target: an event, a family or a metric */
    COMMAND_USE_SET,   /* target: a set, which replaces the columns */
    COMMAND_SPLIT,     /* target: an event to split by thread, if need be in another's place */
    COMMAND_SHOW_TREE, /* target: the open nodes between commas, for their children and level 1 */
    COMMAND_HIDE_TREE, /* stops what only the tree needed */
    COMMAND_SET_DELAY, /* takes `delay_ns` */
    COMMAND_HOLD_SYSCALLS, /* they are counted while anyone holds them; both take `holder` */
    COMMAND_RELEASE_SYSCALLS,
    COMMAND_FINISH, /* a last frame, then the end; has no reply */
};

struct command {
    enum command_kind kind;
    const char *target; /* borrowed for the call */
    uint64_t delay_ns;
    uint64_t holder; /* 0 for this program's own screen */
    uint64_t ticket; /* the sender's, returned in the reply */
};

enum update_kind {
    UPDATE_NONE,   /* nothing is waiting */
    UPDATE_FRAME,  /* `frame` is the receiver's to release */
    UPDATE_REPLY,  /* follows the frame that shows the command's effect */
    UPDATE_NOTICE, /* something to tell the user, in `message`; frames go on */
    UPDATE_END,    /* no more frames; `message`, if not empty, says why */
};

struct update {
    enum update_kind kind;
    const struct frame *frame;
    uint64_t ticket;
    bool failed; /* of a reply or the end: `message` is an error */
    struct error message;
};
