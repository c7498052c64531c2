#include "format/syscall_totals.h"

bool syscall_totals_follow(struct syscall_totals *totals, const struct frame *frame,
                           const struct frame *before, struct error *err)
{
    if (!syscall_sum_add(&totals->lifetime, &frame->all.syscalls, &totals->texts))
        return error_no_memory(err);
    if (frame_restarts_totals(frame, before)) {
        sum_free(totals->threads);
        totals->threads = NULL;
        return true;
    }
    if (!totals->by_thread || (!totals->threads && frame->syscalls == QUALITY_ABSENT))
        return true;
    if (!totals->threads && !(totals->threads = sum_new()))
        return error_no_memory(err);
    return sum_add(totals->threads, frame, err);
}

void syscall_totals_free(struct syscall_totals *totals)
{
    sum_free(totals->threads);
    syscall_sum_free(&totals->lifetime);
    string_pool_free(&totals->texts);
}
