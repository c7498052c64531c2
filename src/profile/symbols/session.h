/* What the rest of the layer may see of a session. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/profile/session.h"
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

/* Takes the next record, in the order of time. False when memory runs out. */
bool session_take(struct session *session, const struct perf_record *record);

/* To the handler. */
bool session_pass_on(struct session *session, const struct sample *sample);

/* After the last record: passes on the samples that still wait. */
bool session_finish(struct session *session);

struct place session_place(struct session *session, pid_t pid, enum cpu_mode mode,
                           uint64_t address);
