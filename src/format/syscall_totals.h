/* A frame has only its interval's system calls. Formats that write totals sum them here. */
#pragma once

#include "countertop/frame/sum.h"

/* Zeroed but for `by_thread`, it is empty. */
struct syscall_totals {
    bool by_thread;
    struct sum *threads;         /* since the last reset; NULL until calls are counted */
    struct syscall_sum lifetime; /* of `all` */
    struct string_pool texts;
};

/* `before` is the frame before, or NULL. */
bool syscall_totals_follow(struct syscall_totals *totals, const struct frame *frame,
                           const struct frame *before, struct error *err);
void syscall_totals_free(struct syscall_totals *totals);
