/* Gives each sample one kind of call chain, and says how it ends, whether the kernel followed frame
 * pointers, left the user part for later, or copied the stack to be unwound. */
#pragma once

#include "countertop/base/buffer.h"
#include "profile/perf_data/sample.h"
#include "profile/symbols/tasks.h"

/* Zeroed, it needs only `symbols` and `tasks`. Lack of memory shows in `symbols->failed`. */
struct chains {
    struct symbols *symbols;
    const struct tasks *tasks;
    struct cached_rule *cache;
    struct buffer words; /* of the last chain that was made */
};

void chains_free(struct chains *chains);

/* Sets `stack_end`. A chain that it makes lasts until the next call. */
void chains_complete(struct chains *chains, struct sample *sample);

/* The last address of a chain that is not whole, before the mark that says so. */
uint64_t chain_outermost(const struct sample *sample);

/* False unless the user part of the sample's chain comes later. */
bool chain_is_deferred(const struct sample *sample, uint64_t *cookie);

/* For such a sample, in place of chains_complete(). `callers` is NULL if they never came. */
void chains_join(struct chains *chains, struct sample *sample, const struct cursor *callers);
