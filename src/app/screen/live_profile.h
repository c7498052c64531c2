/* Samples one thread while the screen shows its functions. Counting goes on meanwhile. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "countertop/base/error.h"
#include "countertop/event/resolver.h"

struct live_profile;

struct live_caller {
    const char *name;
    uint64_t samples;
};

struct live_function {
    const char *name;
    const char *object;                /* the file that it is in */
    uint64_t samples;                  /* in the function itself */
    const struct live_caller *callers; /* most samples first */
    size_t caller_count;
};

struct live_summary {
    const char *event; /* what is really sampled */
    const char *note;  /* why that is not what was asked for, that the thread ended...; or "" */
    uint64_t samples;
    uint64_t lost;
    uint64_t throttled;
    const struct live_function *functions; /* most samples first */
    size_t function_count;
};

/* `event` is a column's event, or NULL for time. Falls back to cpu-clock. */
struct live_profile *live_profile_open(struct resolver *resolver, const char *event, pid_t pid,
                                       pid_t tid, struct error *err);
/* Accepts NULL. */
void live_profile_close(struct live_profile *profile);

/* Readable when samples should be taken in; -1 once the thread has ended. */
int live_profile_fd(const struct live_profile *profile);

/* Takes in the waiting samples. The summary lasts until the next call; NULL if memory ran out. */
const struct live_summary *live_profile_update(struct live_profile *profile);
