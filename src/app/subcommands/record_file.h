/* The file that `record` writes: private to its owner, and replaced only once there is something
 * to put in its place. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/output.h"

#define DEFAULT_RECORDING "countertop.data"

struct record_file {
    struct output output;
    bool created; /* it was not there before */
    bool begun;
    bool is_stream; /* it cannot be rewritten */
    uint64_t size;
};

/* "-" is standard output. Call record_file_close() after success. */
bool record_file_open(struct record_file *file, const char *path, bool force, struct error *err);

/* Writes the records and clears them. The first call empties a file that was there. */
bool record_file_write(struct record_file *file, struct buffer *records, struct error *err);

/* Appends `tail`, and writes `head` over the start. On failure the file is as it was. */
bool record_file_rewrite(struct record_file *file, const struct buffer *head,
                         const struct buffer *tail, struct error *err);

/* Removes a new file that was never written. */
bool record_file_close(struct record_file *file, struct error *err);
