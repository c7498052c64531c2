/* Under `tasks`, inherited counters on a command, so that `all` includes the threads that were too
 * short to be found. Only software events: a second copy of a hardware event would starve the
 * first. */
#pragma once

#include "sampler/engine.h"

/* A zeroed lineage has no counters, and does nothing. */
struct lineage {
    VECTOR(struct group) groups; /* the first only tells the time; the others hold one counter */
    bool broken;                 /* a part of the command has shaken them off */
};

/* Before the command's exec. An event that is added later cannot reach its children. */
void lineage_open(struct lineage *lineage, struct engine_parts parts);
void lineage_close(struct lineage *lineage, struct rig *rig);

/* Brings the counters in line with their states, and closes those that were removed. */
void lineage_update(struct lineage *lineage, struct engine_parts parts);

/* Fills in each counter's `all`, and returns the busy time. */
struct count lineage_read(struct lineage *lineage, struct rig *rig);
