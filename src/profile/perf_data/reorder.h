/* Puts records from several rings back in the order of time, as far as it matters: each sample
 * meets the names and mappings of its moment. A zeroed queue is empty.
 * The functions return false when memory runs out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/vector.h"
#include "profile/symbols/session.h"

struct queued_record {
    uint64_t time;
    uint32_t offset;
    uint16_t size;
    uint16_t misc;
    uint32_t type;
    uint32_t round;
};

/* A record waits until the end of the round after its own at the latest. */
struct reorder_queue {
    VECTOR(struct queued_record) records;
    struct buffer bodies[2]; /* of the even rounds and of the odd ones */
    uint32_t round;
    uint64_t latest;
    uint64_t safe; /* no record up to this time is still to come after the current round */
};

/* Copies a kernel record. */
bool reorder_add(struct reorder_queue *queue, struct session *session,
                 const struct perf_record *record);

/* Call when the recorder had visited every ring once more. */
bool reorder_end_round(struct reorder_queue *queue, struct session *session);

/* Passes on all that is left. */
bool reorder_finish(struct reorder_queue *queue, struct session *session);

void reorder_free(struct reorder_queue *queue);
