/* Turns an interval's readings into a frame, and keeps the totals. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/ledger.h"
#include "sampler/change.h"
#include "sampler/publish/early_folds.h"

/* One event on one row, between two frames. */
struct row_totals {
    struct balance balance;
    struct lifetime lifetime;
};

struct event_totals {
    const struct counter *counter;
    struct row_totals all;
    struct row_totals *places; /* as in an interval */
    struct balance idle;
    struct balance unattributed;
    struct tally tally;
    bool threads_incomplete; /* their totals: it was split late, or turns were lost */
};

/* Set the first four in a zeroed one. */
struct publisher {
    const struct provider_setup *with;
    const struct roster *roster;
    const char *command_line;
    uint64_t delay_ns;

    const struct schema *schema;
    struct event_totals *events; /* by the schema's */
    struct ledger *ledger;
    struct early_folds early_folds;
    struct balance *cpus_busy;
    struct balance busy;
    struct balance idle_busy;
    struct balance unattributed_busy;
    uint64_t seq;
    bool hotplug;
    bool threads_missed;
    bool threads_busy_incomplete;
};

/* Makes the first schema. False when memory runs out. */
bool publisher_start(struct publisher *publisher);
void publisher_free(struct publisher *publisher);

/* Due whenever the activity has grown in mid-interval. False when memory runs out. */
bool publisher_fold_early(struct publisher *publisher);

/* `change` ended the interval. NULL when memory runs out. */
const struct frame *publisher_make_frame(struct publisher *publisher,
                                         const struct interval *interval,
                                         const struct change *change);
