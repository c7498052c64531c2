/* Decides which counters are split by thread, and which of the engine's providers count each. */
#pragma once

#include <stdbool.h>

#include "sampler/providers/provider.h"

struct placement {
    struct provider_setup with;
    struct slots slots;
    VECTOR(struct provider *) providers; /* in the order in which they are read */
};

/* `with` needs no slots. Call placement_close() on a zeroed one, whatever the result. False when
 * memory runs out. */
bool placement_open(struct placement *placement, const struct provider_setup *with);
void placement_close(struct placement *placement);

/* Finds out whether a new counter can be counted, and sets its state. `leader` is NULL, or the one
 * that must lead its group. */
void placement_admit(const struct placement *placement, struct counter *counter,
                     const struct counter *leader);

bool placement_may_split(const struct placement *placement, const struct counter *counter);
/* Gives these a slot, if need be those of the others that have had theirs longest. */
void placement_split(struct placement *placement, const counter_list *counters);

/* After a change to the roster: hands out the counters anew, and stops what leaves or must move. */
void placement_update(struct placement *placement, const counter_list *counters);

/* Begins the interval, with the counters that are enabled. */
void placement_begin_interval(const struct placement *placement, const counter_list *counters);
