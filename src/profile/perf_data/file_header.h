/* What comes before a file's records and, in the ordinary layout, after them. */
#pragma once

#include "profile/perf_data/record_stream.h"

struct file_header {
    uint64_t file_size; /* 0 for a pipe */
    bool is_cut;
    bool has_siblings; /* the samples are in other files of its directory */
    int copy_fd;       /* -1; or, to be closed, the copy of a pipe that had to be sought in */
};

/* Reads from the stream's descriptor, and sets up the rest of the stream. `progress` is called with
 * the bytes that have been copied, if any are. Look at `copy_fd` whatever the result. */
bool file_header_read(struct record_stream *stream, struct recording *recording,
                      void (*progress)(uint64_t done, void *context), void *context,
                      struct file_header *out, struct error *err);
