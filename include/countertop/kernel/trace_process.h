/* What the BPF program reports of a fork or an exec. Both sides compile this. */
#pragma once

#include <linux/types.h>

#include "countertop/base/limits.h"
#include "countertop/kernel/trace_format.h"

/* It ends with its arguments. */
struct trace_process {
    __u64 start_ns;
    __u32 pid;
    __u32 ppid;
    __u32 forked; /* it has its parent's arguments, which are not repeated */
    __u32 length;
    char name[TRACE_NAME_SIZE];
    char arguments[MAX_COMMAND_LINE + 2]; /* the last two tell whether there is more */
};

typedef void process_visitor(void *context, const struct trace_process *process);

/* Nothing is reported until user space sets this. */
struct trace_process_control {
    __u32 wanted;
    __u32 with_arguments;
    __u64 lost;
};
