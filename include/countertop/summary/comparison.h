/* What changed between two summaries, whether that is more than noise, and which programs did it.
 */
#pragma once

#include "countertop/base/buffer.h"
#include "countertop/base/text.h"
#include "countertop/summary/summary.h"

enum change_verdict {
    VERDICT_UNCOUNTED, /* on one side at least */
    VERDICT_UNTESTED,  /* without repeats, noise cannot be told from change */
    VERDICT_UNCLEAR,
    VERDICT_CLEAR,
};

enum {
    CONFIDENCE_PERCENT = 99,
    MAX_CAUSES = 5,
};

struct cause {
    const char *program;
    double old, new;
};

struct change {
    const struct quantity *quantity;
    struct figure old, new;
    enum change_verdict verdict;
    double percent; /* of the old; infinite if that was 0 */
    double margin;  /* the interval's half width, in the quantity's unit; NAN if untested */
    struct cause causes[MAX_CAUSES];
    size_t cause_count;
};

/* It borrows the summaries and the names. */
struct comparison {
    const char *old_name, *new_name;
    const struct summary *old, *new;
    enum charset charset;
    VECTOR(struct change) changes;
};

/* Appends the change in a quantity of either summary. False when memory runs out. */
bool comparison_add(struct comparison *comparison, const struct quantity *quantity);
/* Likewise for all that either has a value of. */
bool comparison_add_all(struct comparison *comparison);
void comparison_free(struct comparison *comparison);

void comparison_write_text(const struct comparison *comparison, struct buffer *out);
void comparison_write_json(const struct comparison *comparison, struct buffer *out);
