/* A time that the user names: for --at, and for the jump key. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/error.h"

/* Reads "14:02", "14:02:11", "2026-03-01 14:02:11", "@EPOCH", "start", "end", or an offset such as
 * "-30s", "+5m" or "+1.5h". An offset counts from `now_ns`; if that is 0, forward from the first
 * frame or back from the last. It stops at either end, while any other time outside them is an
 * error. A time in whole seconds means the end of that second. */
bool moment_parse(const char *text, uint64_t first_ns, uint64_t now_ns, uint64_t last_ns,
                  uint64_t *out, struct error *err);
