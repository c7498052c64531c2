/* The directory of a store that is being written: its lock, its segments and their limits. */
#pragma once

#include "countertop/store/store_setup.h"
#include "store/segment.h"

struct shelved {
    struct segment_name name;
    uint64_t bytes;
    uint64_t last_ns; /* of its last frame; 0 if it has none */
};

struct shelf {
    struct store_setup setup;
    int directory;                   /* or -1 */
    VECTOR(struct shelved) segments; /* oldest first */
    uint64_t bytes;
    uint64_t last_number;
};

/* `setup` and `directory` are set. Close it even if this fails. */
bool shelf_open(struct shelf *shelf, struct error *err);
/* Leaves it ready to be opened again. */
void shelf_close(struct shelf *shelf);

/* A descriptor to append to the new last segment, or -1. */
int shelf_begin_segment(struct shelf *shelf, uint64_t time_ns, struct error *err);
void shelf_drop_last(struct shelf *shelf);

/* Drops old segments until so many more bytes fit, and none is too old; but never the last. */
void shelf_make_room(struct shelf *shelf, uint64_t bytes, uint64_t now_ns);
