/* A sum of threads' rows. It borrows its first part, and takes memory only for a second. */
#pragma once

#include "countertop/frame/frame.h"

/* A zeroed one is empty. */
struct row_sum {
    const struct row *row;
    struct row *own;
};

/* Check `arena->failed`. */
void row_sum_add(struct row_sum *sum, const struct row *part, const struct schema *schema,
                 struct arena *arena);
