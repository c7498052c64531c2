/* Follows a stream of records, from a file or straight from the rings, and passes each sample on
 * with the means to name its thread and its code. One thread uses a session. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/perf_data/recording.h"
#include "profile/perf_data/sample.h"
#include "profile/symbols/chains.h"
#include "profile/symbols/symbols.h"
#include "profile/symbols/tasks.h"
#include "profile/symbols/waits.h"

struct losses {
    uint64_t overflowed; /* records that found a ring full, as far as the ring could say so */
    uint64_t dropped;    /* samples that the hardware lost */
    bool settled;        /* the next two are known: they are exact, and replace `overflowed` */
    uint64_t samples;
    uint64_t descriptions; /* records of names and mappings */
    uint64_t throttled;    /* times that the kernel paused an event for taking too long */
};

uint64_t losses_total(const struct losses *losses);

struct session;

/* Returns false when memory runs out. */
typedef bool sample_handler(struct session *session, const struct sample *sample, void *context);

struct session {
    struct recording recording;
    struct symbols symbols;
    struct tasks tasks;
    struct chains chains;
    struct waits waits;
    struct hashmap deferred; /* by cookie, the records of the samples that wait for their callers */
    struct hashmap hinted;   /* the processes whose unnamed JIT code has been noted */
    bool is_live; /* the records are of this moment, so what has ended can be forgotten */
    struct losses losses;
    uint64_t passed_over[RECORD_TYPE_LIMIT]; /* by type, the records that are no samples, names or
                                                mappings */
    uint64_t guest_samples;
    uint64_t malformed; /* records that were left out */

    sample_handler *handle;
    void *context;
    struct cached_place *cache;
};

/* NULL when memory runs out. */
struct session *session_open(sample_handler *handle, void *context);
/* Accepts NULL. */
void session_close(struct session *session);

/* Takes whole records of this machine, in the order of time. False when memory runs out. */
bool session_take_all(struct session *session, const struct buffer *records);

/* Stores the sampled function and then its callers, `most` in all, and returns how many. A stack
 * that is known to lack callers ends in "[cut]" or "[unfinished]". */
size_t session_stack(struct session *session, const struct sample *sample,
                     const struct function **frames, size_t most);

bool function_marks_gap(const struct function *function);

/* After names may have changed. */
void session_forget_places(struct session *session);

/* Takes the next record, in the order of time. False when memory runs out. */
bool session_take(struct session *session, const struct perf_record *record);

/* After the last record: passes on the samples that still wait. */
bool session_finish(struct session *session);

struct place session_place(struct session *session, pid_t pid, enum cpu_mode mode,
                           uint64_t address);
