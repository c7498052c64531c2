/* Frames from this machine: the sampler, the user's command, and names resolved on their behalf. */
#pragma once

#include "app/choose.h"
#include "app/sources/source.h"
#include "countertop/kernel/launch.h"
#include "countertop/options/options.h"

/* Counts as the options say, and starts their command, if any. */
struct source *live_source_open(const struct options *options, bool for_screen, struct error *err);

/* For whoever chooses events in a way of their own. */
struct source *live_source_open_choosing(const struct options *options, event_chooser *choose,
                                         struct error *err);

/* For a source that one of those opened. NULL if it has no command. */
const struct launch *live_source_command(struct source *source);
