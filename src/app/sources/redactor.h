/* A source that drops the command lines of frames that were made elsewhere. */
#pragma once

#include "app/sources/source.h"
#include "countertop/options/options.h"

/* Takes `inner` over, also on failure. Returns it as it is without --no-command-lines, or if it is
 * live, and so has read none. */
struct source *redactor_open(struct source *inner, const struct options *options,
                             struct error *err);
