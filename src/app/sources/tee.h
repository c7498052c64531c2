/* A source that passes another's updates on, and gives its frames to a log and a socket. */
#pragma once

#include "app/sources/source.h"
#include "countertop/options/options.h"

/* `socket` may be NULL. Takes `inner` over, also on failure, and returns it as it is if there is
 * neither a --log nor a socket. */
struct source *tee_open(struct source *inner, const struct options *options, const char *socket,
                        struct error *err);
