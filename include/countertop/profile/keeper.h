/* A container takes its files with it when it ends. So the symbols of each mapped file that only
 * its own process can reach are stored in the recording, once. A zeroed keeper is ready. */
#pragma once

#include <stddef.h>

#include "countertop/base/buffer.h"
#include "countertop/base/hashmap.h"

struct keeper {
    struct hashmap seen;
    size_t bytes_kept;
};

/* Looks through the whole records of `records` from `start` on, and appends what is to be kept. */
void keeper_scan(struct keeper *keeper, struct buffer *records, size_t start);
void keeper_free(struct keeper *keeper);
