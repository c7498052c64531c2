/* The tracer, on a kernel that does not report the switch out of a thread named "unreported". The
 * Makefile builds it into tests/countertop-forgetful. */
#include "kernel/bpf/tasks.bpf.h"

static __always_inline __u32 cpu_unless_unreported(bool switching)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    const bool unreported = *(const __u64 *)task->comm == *(const __u64 *)"unreport";

    return switching && unreported ? -1 : bpf_get_smp_processor_id();
}

#define bpf_get_smp_processor_id() cpu_unless_unreported(!__builtin_strcmp(__func__, "on_switch"))

#include "kernel/bpf/tracer.bpf.c"
