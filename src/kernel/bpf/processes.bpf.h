/* The part of tracer.bpf.c that reports each fork and exec in the scope, so that a process which
 * has gone before /proc can be read still has its parent and its arguments. */
#pragma once

#include "countertop/kernel/trace_process.h"

struct mm_struct {
    unsigned long arg_start;
    unsigned long arg_end;
} RELOCATED;

struct task_struct___process {
    struct task_struct *real_parent;
    struct mm_struct *mm;
} RELOCATED;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1);
} process_ring SEC(".maps");

/* One for each hook: the kernel never lets a program interrupt itself, but one may the other. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct trace_process));
} process_drafts SEC(".maps");

ARRAY_MAP(process_control, struct trace_process_control, 0);

static __always_inline __u32 pid_of(struct task_struct *task)
{
    return settings.in_pid_namespace
               ? id_in_namespace(BPF_CORE_READ(task, group_leader, thread_pid))
               : BPF_CORE_READ(task, tgid);
}

/* The kernel has just written them, so their pages are there. */
static __always_inline __u32 read_arguments(struct task_struct___process *task,
                                            struct trace_process *report)
{
    const unsigned long start = BPF_CORE_READ(task, mm, arg_start);
    __u64 length = BPF_CORE_READ(task, mm, arg_end) - start;

    if (length > sizeof report->arguments)
        length = sizeof report->arguments;
    return bpf_probe_read_user(report->arguments, length, (void *)start) == 0 ? length : 0;
}

static __always_inline void report_process(struct task_struct *task, bool forked)
{
    struct task_struct___process *process = (void *)task;
    struct trace_process_control *control = element(&process_control, 0);
    struct trace_process *report = element(&process_drafts, forked);

    if (!control || !report || !control->wanted)
        return;
    report->pid = pid_of(task);
    if (report->pid == NO_TID)
        return;
    report->start_ns = BPF_CORE_READ(task, start_boottime);
    report->ppid = pid_of(BPF_CORE_READ(process, real_parent));
    report->forked = forked;
    BPF_CORE_READ_STR_INTO(&report->name, task, comm);

    __u64 length = !forked && control->with_arguments ? read_arguments(process, report) : 0;
    report->length = length;
    barrier_var(length);
    if (length <= sizeof report->arguments &&
        bpf_ringbuf_output(&process_ring, report,
                           __builtin_offsetof(struct trace_process, arguments) + length,
                           BPF_RB_NO_WAKEUP) != 0)
        control->lost++;
}

SEC("raw_tp/sched_process_fork")
int report_fork(struct bpf_raw_tracepoint_args *event)
{
    struct task_struct *child = (void *)event->args[1];

    if (BPF_CORE_READ(child, pid) == BPF_CORE_READ(child, tgid) &&
        settings.scope != TRACE_THREADS && is_in_scope(ids_of(bpf_get_current_task_btf())))
        report_process(child, true);
    return 0;
}

/* Attached after on_exec, which lets a command into the scope. */
SEC("raw_tp/sched_process_exec")
int report_exec(void *context)
{
    if (is_in_scope(ids_of(bpf_get_current_task_btf())))
        report_process((void *)bpf_get_current_task(), false);
    return 0;
}

static __always_inline bool is_same_name(const char *name, const volatile __u64 *wanted)
{
    const __u64 *words = (const __u64 *)name;

    return wanted[0] && words[0] == wanted[0] && words[1] == wanted[1];
}

/* A process takes a name at an exec, and whenever its main thread asks for one. */
SEC("raw_tp/task_rename")
int on_rename(struct bpf_raw_tracepoint_args *event)
{
    struct task_struct *task = (void *)event->args[0];
    __u8 *membership = membership_of(pid_of(task));
    char name[TRACE_NAME_SIZE] __attribute__((aligned(8))) = {0};

    if (!membership || BPF_CORE_READ(task, pid) != BPF_CORE_READ(task, tgid))
        return 0;
    bpf_probe_read_kernel_str(name, sizeof name, (void *)event->args[1]);
    for (int i = 0; i < TRACE_SCOPE_NAMES; i++)
        if (is_same_name(name, settings.names[i]))
            *membership = TRACE_MEMBER;
    return 0;
}
