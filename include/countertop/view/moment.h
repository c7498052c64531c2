/* A time that the user names: for --at, --from and --to, and for the jump key. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "countertop/frame/eras.h"

struct moment_context {
    const struct eras *eras;
    uint64_t now_ns; /* the moment on the screen, or 0 */
    bool latest; /* without that, a time that came more than once means the last, not the first */
};

/* Reads "14:02", "14:02:11", "2026-03-01 14:02:11", "@EPOCH", "start", "end", or an offset such as
 * "-30s", "+5m" or "+1.5h". An offset counts from now; without one, forward from the first frame or
 * back from the last. It stops at either end, while any other time outside the frames is an error.
 * A time in whole seconds means the end of that second. */
bool moment_parse(const char *text, struct moment_context context, uint64_t *out,
                  struct error *err);

/* From the start of one second to the end of another. Either text may be NULL, or a time beyond its
 * own end of the frames. `to` is the next such time after `from`, and counts forward from there. */
bool moment_parse_range(const char *from, const char *to, struct moment_context context,
                        struct range *out, struct error *err);
