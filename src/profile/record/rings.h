/* One ring for each CPU, shared by all events there and told apart by their ids. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/base/hashmap.h"
#include "countertop/base/vector.h"
#include "countertop/profile/sampling.h"
#include "profile/record/chain_maker.h"
#include "profile/record/members.h"

struct rings {
    size_t size;
    bool may_shrink;             /* to what can be locked */
    struct session *chain_maker; /* borrowed; NULL if nothing needs one */
    struct hashmap *members;     /* borrowed; NULL unless some descriptor is unscoped */
    struct hashmap ring_of_cpu;
    struct hashmap event_of_id;
    struct hashmap unscoped_ids;
    VECTOR(struct waiting_record) waiting;
    struct buffer spare;
    uint64_t last_id; /* records come in runs */
    uint64_t last_rewritten;

    struct ring_counts counts;
    uint64_t dropped; /* the part of the loss that the hardware reported */
    uint64_t latest;  /* the time of the newest record */
};

/* With a `size` of 0 it suits the number of rings, and what they will carry. */
void rings_init(struct rings *rings, size_t size, size_t count, bool carry_stacks);
void rings_close(struct rings *rings);

/* Sends the records of a descriptor, for the plan's `event`, to the ring of its CPU. One that
 * follows a thread, with a `cpu` of -1, may get a ring of its own. Of one that is `unscoped`, only
 * the samples of members are kept. */
bool rings_attach(struct rings *rings, int fd, int cpu, size_t event, bool unscoped,
                  struct error *err);

/* Appends the waiting records in the order of time, each with the id of its event in place of its
 * descriptor's. */
void rings_drain(struct rings *rings, struct buffer *out);

/* Gives records of our own making, from `start` on, the time of the newest one drained. */
void rings_date_records(const struct rings *rings, struct buffer *records, size_t start);
