/* A container takes its files with it when it ends. So the symbols of each mapped file that only
 * its own process can reach are stored in the recording, once. A zeroed saver is ready. */
#pragma once

#include <stddef.h>

#include "countertop/base/buffer.h"
#include "countertop/base/hashmap.h"

struct symbol_saver {
    struct hashmap seen;
    size_t bytes_kept;
};

/* Looks through the whole records of `records` from `start` on, and appends what is to be kept. */
void symbol_saver_scan(struct symbol_saver *saver, struct buffer *records, size_t start);
void symbol_saver_free(struct symbol_saver *saver);
