/* Whether events work here, found by opening them for a moment. */
#pragma once

#include <stdbool.h>

#include "countertop/base/cpuset.h"
#include "countertop/base/error.h"
#include "countertop/event/selection.h"
#include "countertop/kernel/access.h"

enum outcome {
    OUTCOME_WORKS,
    OUTCOME_PARTLY, /* some of its events, or only on the user's own processes */
    OUTCOME_UNSUPPORTED,
    OUTCOME_DENIED,
    OUTCOME_UNAUTHORIZED,
    OUTCOME_BUSY,
    OUTCOME_COUNT,
};

struct verdict {
    enum outcome outcome;
    struct error why; /* unless it works */
};

struct trials {
    struct access access;
    struct cpuset online;

    /* To close a tracepoint takes the kernel tens of milliseconds, so one stands for all system
     * calls, and one for the rest. */
    struct past_trial {
        bool tried;
        struct verdict verdict;
    } tracepoints[2];
};

bool trials_prepare(struct trials *out, struct error *err);

/* Tries each event of the selection, for counting or for sampling. Leaves nothing open. */
struct verdict trials_run(struct trials *trials, const struct selection *selection, bool sampling);
