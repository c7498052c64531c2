/* Takes a selection into the roster. All is first built aside, so that a refusal changes nothing.
 */
#pragma once

#include "sampler/plan/placement.h"

/* Fills a zeroed `fresh`, and makes room for it in `roster`. Fails if none of the selection's
 * events can be counted. */
bool intake_prepare(struct roster *fresh, struct roster *roster, const struct selection *selection,
                    const struct placement *placement, struct error *err);

/* Both leave `fresh` with nothing but what is to be freed, and are false when memory runs out.
 * Replacing keeps the counters that `fresh` has too. */
bool intake_append(struct roster *roster, struct roster *fresh);
bool intake_replace(struct roster *roster, struct roster *fresh);
