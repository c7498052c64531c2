/* Finds frames in a log by bisection, reading a few dozen lines however long it is.
 * `fd` is a regular file, whose offset both functions move. `name` is for messages. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/error.h"

/* The time of the last whole frame; 0 if there is none near the end. */
bool log_last_time(int fd, const char *name, uint64_t *time_ns, struct error *err);

/* Where the last key frame at or before that time begins; 0 if there is none. In a log that has
 * lost its key frames, it is a frame a few minutes earlier. */
bool log_find(int fd, const char *name, uint64_t time_ns, uint64_t *position, struct error *err);
