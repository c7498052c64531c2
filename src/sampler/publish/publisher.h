/* Turns an interval's readings into a frame, and keeps the totals. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/ledger.h"
#include "sampler/change.h"
#include "sampler/publish/early_folds.h"
#include "sampler/publish/machine_rows.h"

/* Set the first four in a zeroed one. */
struct publisher {
    const struct provider_setup *with;
    const struct roster *roster;
    const char *command_line;
    uint64_t delay_ns;

    const struct schema *schema;
    struct frame_totals totals;
    struct ledger *ledger;
    struct early_folds early_folds;
    uint64_t seq;
    bool hotplug;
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
