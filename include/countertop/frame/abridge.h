/* Frames for an output that cannot take them all, or cannot take one whole. Each says in a note
 * what is missing. All return a new reference, or NULL when memory runs out. */
#pragma once

#include <stdint.h>

#include "countertop/frame/ledger.h"

#define STALLED_READER "whoever reads them fell too far behind"

/* `frame`, which the ledger followed last, as the key frame that comes after `missing` others. */
const struct frame *frame_after_gap(const struct ledger *ledger, const struct frame *frame,
                                    uint64_t missing, const char *reason);

/* With the less busy half of its threads summed in one row. If its CPUs hold more counts than
 * its threads, it loses those instead. */
const struct frame *frame_halve(const struct frame *frame);
