/* From an interval's activity to a frame's rows of threads. */
#pragma once

#include "countertop/frame/ledger.h"
#include "sampler/providers/provider.h"

/* `counters` are the draft's events. Makes `sum` the sum of the rows, and posts each to the ledger.
 * It takes either the threads that fold early or the others. Thread 0 goes to the idle row. False
 * when memory runs out. */
bool thread_rows_add(struct frame *draft, const counter_list *counters,
                     const struct provider_setup *with, struct ledger *ledger, bool folding_early,
                     struct row *sum);
