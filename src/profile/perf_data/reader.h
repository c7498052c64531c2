/* Reads a perf.data file, in either layout and either byte order, into a session. The directory
 * that `perf record --threads` makes will do too. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "profile/perf_data/record_stream.h"
#include "profile/symbols/session.h"

struct read_state {
    /* Called now and then, unless it is NULL. `size` is 0 for a pipe. */
    void (*progress)(uint64_t done, uint64_t size, void *context);
    void *context;

    enum ending ending;
    uint64_t end_offset; /* of the last whole record */
};

/* A file that is cut or damaged is no failure once it has named its events: every whole record
 * before that point is read, and `reading` tells. `name` is for messages. */
bool reader_run(int fd, const char *name, struct session *session, struct read_state *reading,
                struct error *err);
