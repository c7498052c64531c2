/* A source that also keeps its frames in the store that the options name. */
#pragma once

#include "app/sources/source.h"
#include "countertop/options/options.h"

/* Takes over `inner`, and closes it on failure. Gives `inner` itself if there is no store. */
struct source *store_tee_open(struct source *inner, const struct options *options,
                              struct error *err);
