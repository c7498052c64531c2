/* How rows have changed since an earlier frame, the baseline. It may have another schema. */
#pragma once

#include "countertop/frame/listing.h"

/* Gives each entry its row in `then`, the same listing of the baseline. A thread that one of the
 * two lacks did not run, so with rates those of `then` are added, without members. The listing must
 * be put in order again. False when memory runs out. */
bool listing_compare(struct listing *listing, const struct frame *frame, const struct listing *then,
                     const struct frame *baseline, bool totals, struct arena *arena);
