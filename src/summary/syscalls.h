/* The system calls of a summary are events named as in the frames' CSV: syscall.NAME.calls, .errors
 * and .time_ns, and one more for each error, such as syscall.openat.ENOENT. `all` is their sum. A
 * call that a run did not make has no figure there, and so is taken as 0. */
#pragma once

#include "countertop/summary/formats.h"

#define WHOLE (-1) /* in place of a part */

/* For the run that is being added. */
void summary_put_syscalls(struct summary *summary, ptrdiff_t part, struct syscall_list list,
                          enum quality quality, struct arena *scratch);
/* After each run, or several: gives the calls that they did not make their zeroes. */
void summary_fill_syscalls(struct summary *summary);

/* What a call counted that the summary lacks: 0 if it has system calls at all, else nothing. */
struct figure summary_unmade_call(const struct summary *summary);

bool quantity_is_time_in_calls(const struct quantity *quantity);

/* A table like that of strace -c; nothing if there are no calls. */
void summary_write_syscalls(const struct summary *summary, const struct summary_style *style,
                            struct buffer *out);
