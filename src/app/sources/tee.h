/* A source that passes another's updates on, and gives its frames to a store, a log and a socket.
 */
#pragma once

#include "app/sources/source.h"
#include "countertop/options/options.h"

/* `socket` may be NULL. Takes `inner` over, also on failure, and returns it as it is if there is
 * none of the three. */
struct source *tee_open(struct source *inner, const struct options *options, const char *socket,
                        struct error *err);
