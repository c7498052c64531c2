/* Turns an interval's readings into a frame, and keeps the totals. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/ledger.h"
#include "sampler/engine.h"

/* Ready once `ledger` and `command_line` are set in a zeroed one. */
struct publisher {
    struct ledger *ledger;
    const char *command_line;
    const struct schema *schema;
    uint64_t seq;
    struct count busy;
    struct count idle_busy;
    struct count unattributed_busy;
};

struct interval {
    uint64_t length_ns;
    uint64_t delay_ns;
    uint64_t own_cpu_ns;
    bool schema_changed;
    bool reset_busy;
    bool reset_all;
    bool last;
};

/* Leaves the counters and CPUs ready for the next interval. NULL when memory runs out. */
const struct frame *publisher_make_frame(struct publisher *publisher, struct engine *engine,
                                         const struct interval *interval);
void publisher_free(struct publisher *publisher);

/* The parts of that. */

/* Makes the draft's rows of threads, and `sum` their sum. Thread 0 goes to its idle row. */
bool publisher_add_threads(struct publisher *publisher, struct engine_parts parts,
                           struct frame *draft, struct row *sum);

/* Describes the roster as it is now; NULL when memory runs out. */
const struct schema *publisher_make_schema(const struct publisher *publisher,
                                           struct engine_parts parts, uint64_t delay_ns);
