/* Times how long threads are blocked. A wait starts with the sample of a context switch, is kept if
 * the thread was not merely preempted, and ends when the thread is back on a CPU. The sample is
 * then passed on with the nanoseconds as its period. The functions return false when memory runs
 * out. */
#pragma once

#include "countertop/base/hashmap.h"
#include "profile/symbols/chains.h"

typedef bool wait_handler(const struct sample *sample, void *context);

struct waits {
    struct chains *chains;
    wait_handler *pass_on;
    void *context;
    struct hashmap of_thread;
    uint64_t now; /* the latest time in a record of a switch */
};

void waits_init(struct waits *waits, struct chains *chains, wait_handler *pass_on, void *context);
void waits_free(struct waits *waits);

bool waits_begin(struct waits *waits, const struct perf_record *record, pid_t tid);
bool waits_take_switch(struct waits *waits, const struct perf_record *record);

/* A thread that has exited leaves its CPU once more, for good. Its id may be used again. */
bool waits_set_exited(struct waits *waits, pid_t tid, bool exited);

/* Passes on the waits that still last, as far as they have come since the last call. */
bool waits_settle(struct waits *waits);
