/* Finds frames in a log by bisection, reading a few dozen lines however long it is.
 * `fd` is a regular file, whose offset these functions move. `name` is for messages. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "countertop/format/json.h"
#include "countertop/frame/eras.h"

struct log_place {
    uint64_t position;
    struct frame_stamp stamp;
    bool is_before_next; /* in a list of places: no frame lies between them */
};

typedef VECTOR(uint64_t) log_positions;

/* The time of the last whole frame; 0 if there is none near the end. */
bool log_last_time(int fd, const char *name, uint64_t *time_ns, struct error *err);

/* Where the last key frame at or before that time begins, given that the time is in the era from
 * byte `start` to byte `end`; 0 if there is none. In a log that has lost its key frames, it is a
 * frame a few minutes earlier. */
bool log_find(int fd, const char *name, uint64_t start, uint64_t end, uint64_t time_ns,
              uint64_t *position, struct error *err);

/* The eras from the `first` frame on, and the byte at which each starts. It looks closely only
 * where the frames' numbers and times disagree. */
bool log_find_eras(int fd, const char *name, const struct log_place *first, struct eras *eras,
                   log_positions *starts, struct error *err);
