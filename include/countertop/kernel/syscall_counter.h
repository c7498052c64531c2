/* Counts the system calls of a tracer's scope, in the kernel. That slows every call on the machine,
 * so keep one open only while it is wanted. One thread uses a counter. */
#pragma once

#include <stdbool.h>

#include "countertop/kernel/syscall_format.h"
#include "countertop/kernel/tracer.h"

struct syscall_counter;

typedef void syscall_visitor(void *context, const struct syscall_entry *entry);

/* `tracer` must outlive it. */
struct syscall_counter *syscall_counter_open(struct tracer *tracer, struct error *err);
/* Accepts NULL. */
void syscall_counter_close(struct syscall_counter *counter);

/* The first visits the calls that have ended since it was last asked. The second visits those in
 * progress, which have time and no count. Both are false if something was missed. */
bool syscall_counter_take_ended(struct syscall_counter *counter, syscall_visitor *visit,
                                void *context);
bool syscall_counter_take_open(struct syscall_counter *counter, syscall_visitor *visit,
                               void *context);
