/* One operand of `diff`: a file or a store, with a range if it is written PATH@FROM..TO. */
#pragma once

#include "countertop/base/arena.h"
#include "countertop/summary/summary.h"

enum side_kind {
    SIDE_RESULT, /* of stat */
    SIDE_FRAMES,
    SIDE_RECORDING,
};

struct side {
    struct arena arena;
    const char *name; /* as it was written */
    const char *path;
    const char *from, *to; /* either may be NULL */
    int fd;
    enum side_kind kind;

    struct summary summary;
    const struct frame *frame; /* a snapshot, or the sum of a range */
    struct summary slices;     /* of that range, in the place of repeats */
};

/* Finds out what it is, and reads it unless it is a recording. Call side_close() whatever the
 * result. */
bool side_open(struct side *side, const char *operand, struct error *err);
void side_close(struct side *side);

/* Whether its natural measure is what one run took, and not what it takes each second. */
bool side_is_a_run(const struct side *side);

/* Makes the summary of frames. */
bool side_summarise(struct side *side, bool totals, struct error *err);
