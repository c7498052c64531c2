/* Packs enabled counters into groups: as few as will run, divided again if they must take turns. */
#pragma once

#include "sampler/perf/plan.h"

void plan_update(struct plan *plan, const struct plan_input *input);
