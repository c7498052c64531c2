/* What syscalls.bpf.c and user space share. */
#pragma once

#include "countertop/kernel/trace_format.h"

enum {
    SYSCALL_COMPAT = 1 << 29, /* in a call's number: it is of the 32-bit table */
    SYSCALL_INVALID = SYSCALL_COMPAT - 1,
};

/* One thread's calls of one number that ended in one way. Entries that are alike add up. */
struct syscall_entry {
    __u64 start_ns;
    __u64 cgroup;
    __u32 tid;
    __u32 uid;
    __u32 number;
    __u32 error; /* an errno, or 0 */
    __u64 calls;
    __u64 time_ns;
    __u32 pid;
    __u32 cpu;
    __u64 comm[TRACE_NAME_SIZE / 8];
    __u64 process[TRACE_NAME_SIZE / 8];
};

/* Each half of the entries has one. */
struct syscall_half {
    __u64 used; /* it goes on counting when the half is full */
    __u64 lost; /* calls */
};

struct syscall_round {
    __u32 number; /* its low bit picks the half */
    struct syscall_half halves[2] __attribute__((aligned(64)));
};

/* A half may be read once each CPU has been seen without writers, after the round has moved on. */
struct syscall_cpu {
    __u64 writers;
} __attribute__((aligned(64)));

struct syscall_sizes {
    __u32 half_entries;
    __u32 index_mask;
};
