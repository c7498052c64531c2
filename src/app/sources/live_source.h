/* Frames from this machine: the sampler, the user's command, and names resolved on their behalf. */
#pragma once

#include "app/sources/source.h"
#include "countertop/options/options.h"

/* Counts as the options say, and starts their command, if any. */
struct source *live_source_open(const struct options *options, bool for_screen, struct error *err);
