/* In a long interval, threads that came and went within it are summed by name before its end, so
 * that neither memory nor the frame grows with their number. */
#pragma once

#include "countertop/frame/ledger.h"
#include "sampler/providers/provider.h"

/* Zeroed, there are none. */
struct early_folds {
    struct ledger *ledger; /* whose totals are of this interval alone; or NULL */
    size_t threads_left;   /* in the activity, the last time */
};

/* Folds what it can, if the activity has grown large. `schema` describes `counters`, and `known` is
 * the ledger of the frames. False when memory runs out. */
bool early_folds_take(struct early_folds *folds, const struct schema *schema,
                      const counter_list *counters, const struct provider_setup *with,
                      const struct ledger *known);

/* Empties them into the draft's threads, `sum` and `ledger`. */
bool early_folds_publish(struct early_folds *folds, struct frame *draft, struct ledger *ledger,
                         struct row *sum);
