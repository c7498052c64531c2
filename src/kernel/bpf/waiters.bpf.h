/* Finds the threads that are waiting now. No switch tells of them, and the kernel adds a wait to
 * its accounts only once it is over.
 *
 * No lock is held, so a task may leave its queue or be freed at any moment. Every read is therefore
 * one that may fail, and every walk has a bound. */
#pragma once

#include "kernel/bpf/entries.bpf.h"
#include "kernel/bpf/turns.bpf.h"

enum {
    TASK_INTERRUPTIBLE = 0x1,
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_WAKING = 0x200,
    RT_PRIORITIES = 100,
    STRIDE = 32, /* a list is walked in so many strides of so many steps, for the verifier's sake */
};

struct rt_prio_array {
    unsigned long bitmap[2];
    struct list_head queue[RT_PRIORITIES];
} RELOCATED;

struct rt_rq {
    struct rt_prio_array active;
} RELOCATED;

struct rq {
    struct rt_rq rt;
    struct list_head cfs_tasks;
    __u64 clock;
    __u64 nr_switches;
} RELOCATED;

struct cfs_rq {
    struct rq *rq;
} RELOCATED;

struct bpf_iter_meta {
    struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

/* Our clock less that of the run queues. */
__u64 queue_clock_lag;

/* NULL without CONFIG_FAIR_GROUP_SCHED. */
static __always_inline struct rq *this_queue(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();

    return bpf_core_field_exists(task->se.cfs_rq) ? BPF_CORE_READ(task, se.cfs_rq, rq) : NULL;
}

/* The caller has just made the kernel bring its queue's clock up to date. */
static __always_inline bool set_queue_clock(void)
{
    const struct rq *queue = this_queue();

    if (queue)
        queue_clock_lag = bpf_ktime_get_ns() - BPF_CORE_READ(queue, clock);
    return queue && keeps_waits();
}

static __always_inline __u32 probe_state(struct task_struct *task)
{
    if (bpf_core_field_exists(task->__state))
        return BPF_CORE_READ(task, __state);
    return BPF_CORE_READ((struct task_struct___before_5_14 *)task, state);
}

static __always_inline __u32 probe_cpu(struct task_struct *task)
{
    return bpf_core_field_exists(task->wake_cpu) ? BPF_CORE_READ(task, wake_cpu) : 0;
}

/* The field is an int in some kernels and a byte in others, and only this macro asks which. */
static __always_inline bool probe_running(struct task_struct *task)
{
    if (bpf_core_field_exists(task->on_cpu))
        return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
    return (__u64)task == bpf_get_current_task();
}

/* The tid is NO_TID if it is outside the scope. */
static __always_inline struct ids probe_ids(struct task_struct *task, const struct trace_cpu *state)
{
    const struct ids ids = settings.in_pid_namespace
                               ? ids_in_namespace(task)
                               : (struct ids){BPF_CORE_READ(task, pid), BPF_CORE_READ(task, tgid)};

    if (!ids.tid || ids.tid == NO_TID ||
        !(settings.scope == TRACE_CGROUP
              ? was_in_scope((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp), state->scope_cgroup)
              : is_in_scope(ids)))
        return (struct ids){NO_TID, NO_TID};
    return ids;
}

static __always_inline void probe_identity(struct trace_entry *entry, struct task_struct *task,
                                           struct ids ids)
{
    entry->tid = ids.tid;
    entry->pid = ids.pid;
    entry->start_ns = BPF_CORE_READ(task, start_boottime);
    entry->uid = BPF_CORE_READ(task, real_cred, euid.val);
    entry->cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}

static __always_inline void probe_names(struct trace_entry *entry, struct task_struct *task)
{
    BPF_CORE_READ_STR_INTO(&entry->comm, task, comm);
    BPF_CORE_READ_STR_INTO(&entry->process, task, group_leader, comm);
    entry->of_kernel = (BPF_CORE_READ(task, flags) & PF_KTHREAD) != 0;
}

/* A block that began unseen is timed from now on. */
static __always_inline __u64 probe_block(struct task_struct *task,
                                         const struct trace_standing *standing, __u32 state)
{
    const int id = BPF_CORE_READ(task, pid);
    const struct block *block = bpf_map_lookup_elem(&blocks, &id);
    const struct block fresh = {standing->at_ns - standing->waited_ns, standing->switches};

    if (state && !(state & (TASK_UNINTERRUPTIBLE | TASK_WAKING)))
        return 0;
    if (block && block->switches == standing->switches)
        return block->mark + standing->waited_ns;
    if (!(state & TASK_UNINTERRUPTIBLE) ||
        !BPF_CORE_READ_BITFIELD_PROBED(task, sched_contributes_to_load))
        return 0;
    return bpf_map_update_elem(&blocks, &id, &fresh, BPF_ANY) == 0 ? standing->at_ns : 0;
}

/* Fills in all but the names of a zeroed entry that has no readings. */
static __always_inline bool probe_task(struct trace_entry *entry, struct task_struct *task,
                                       const struct trace_cpu *cpu)
{
    struct trace_standing *standing = &entry->standing;
    const struct ids ids = probe_ids(task, cpu);

    if (!keeps_waits() || ids.tid == NO_TID)
        return false;
    probe_identity(entry, task, ids);
    entry->last_ns = standing->at_ns = bpf_ktime_get_ns();
    standing->task = (__u64)task;
    standing->switches = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
    /* In this order, a wait that ends meanwhile is not counted twice. */
    standing->waited_ns = BPF_CORE_READ(task, sched_info.run_delay);

    const __u64 queued_ns = BPF_CORE_READ(task, sched_info.last_queued);
    const __u32 state = probe_state(task);
    if (cpu->watched && !probe_running(task)) {
        standing->queued_since_ns = !state && queued_ns ? queued_ns + queue_clock_lag : 0;
        if (cpu->timing & TRACE_TIME_BLOCKS && (state || queued_ns))
            standing->blocked_since_ns = probe_block(task, standing, state);
    }
    leave_out_prelude(entry);
    return true;
}

struct bare_entry {
    __u64 words[TRACE_ENTRY_BYTES(0) / 8];
};

/* Gives the task an entry in this round, if it waits. */
__noinline int enter_waiter(__u64 address)
{
    struct task_struct *task = (void *)address;
    struct bare_entry bare = {};
    struct trace_entry *seen = (void *)&bare;
    const struct trace_cpu *state = element(&cpus, seen->cpu = probe_cpu(task));

    if (!state || !probe_task(seen, task, state) ||
        !(seen->standing.queued_since_ns | seen->standing.blocked_since_ns))
        return 0;
    probe_names(seen, task);
    seen->round = state->round;

    const int position = claim_entry(seen->round, state->width);
    struct bare_entry *entry = position < 0 ? NULL : (void *)entry_at(seen->round, position);
    if (entry)
        *entry = bare;
    return 0;
}

static __always_inline int look_for(__u64 address, __u64 start_ns)
{
    struct task_struct *task = (void *)address;

    return BPF_CORE_READ(task, start_boottime) == start_ns ? enter_waiter(address) : 0;
}

/* Backwards, where the longest waits are. Returns the last node visited, or 0 at the end. */
__noinline __u64 take_stride(__u64 head, __u64 node, bool real_time)
{
    const struct task_struct *layout = NULL;
    const __u64 offset = real_time ? __builtin_preserve_field_info(layout->rt.run_list, 0)
                                   : __builtin_preserve_field_info(layout->se.group_node, 0);

    for (int step = 0; step < STRIDE; step++) {
        const __u64 next = (__u64)BPF_CORE_READ((struct list_head *)node, prev);
        struct task_struct *task = (void *)(next - offset);

        if (!next || next == head || next == node)
            return 0;
        node = next;
        /* A group of real-time threads, or another CPU's list head, is no task. */
        if (BPF_CORE_READ(task, se.cfs_rq, rq) == this_queue() && BPF_CORE_READ(task, thread_pid))
            enter_waiter((__u64)task);
    }
    return node;
}

/* Returns whether there is more than it could visit. */
__noinline int walk_list(__u64 head, bool real_time)
{
    __u64 node = head;

    for (int stride = 0; stride < STRIDE && node; stride++)
        node = take_stride(head, node, real_time);
    return node != 0;
}

__noinline int walk_priority(__u64 address, __u32 priority)
{
    struct rq *queue = (void *)address;
    __u64 bits = 0;

    bpf_probe_read_kernel(&bits, sizeof bits, (void *)queue->rt.active.bitmap + priority / 64 * 8);
    return bits >> priority % 64 & 1 &&
           walk_list((__u64)queue->rt.active.queue + priority * 2 * sizeof(void *), true);
}

/* Returns whether this CPU's queue was too long. */
__noinline int walk_queue(void)
{
    struct rq *queue = this_queue();

    if (!bpf_core_field_exists(((struct task_struct *)0)->se.cfs_rq) ||
        !bpf_core_field_exists(queue->cfs_tasks))
        return false;

    int crowded = walk_list((__u64)&queue->cfs_tasks, false);
    for (__u32 priority = 0; priority < RT_PRIORITIES; priority++)
        crowded |= walk_priority((__u64)queue, priority);
    return crowded;
}

/* Runs over every thread when timing starts, and writes an entry without names for each. */
SEC("iter/task")
int on_census(struct bpf_iter__task *visit)
{
    struct task_struct *task = visit->task;
    struct bare_entry bare = {};
    const struct trace_cpu *state = task ? element(&cpus, probe_cpu(task)) : NULL;

    if (state && probe_task((void *)&bare, task, state))
        bpf_seq_write(visit->meta->seq, &bare, sizeof bare);
    return 0;
}
