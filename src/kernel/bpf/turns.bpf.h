/* What the scheduler's own accounts say about a turn on a CPU, and about the wait before it.
 *
 * Time blocked is the time between two turns, less what of it was spent in a run queue. So a thread
 * that blocks leaves a mark, which is the time less all its waiting, and the same difference at its
 * next turn has grown by the length of the block. No hook on wake-ups is needed. */
#pragma once

#include "kernel/bpf/tasks.bpf.h"

enum {
    PF_KTHREAD = 0x200000,
    MOST_BLOCKED = 16384,
};

struct block {
    __u64 mark;
    __u64 switches; /* tells a mark that was left behind */
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MOST_BLOCKED);
    __uint(key_size, sizeof(int));
    __uint(value_size, sizeof(struct block));
} blocks SEC(".maps");

/* The command's thread is reported as if it had been born at its exec. */
struct {
    __u64 start_ns;
    __u64 waited_ns;
    __u32 switches;
    struct trace_turn turn;
} prelude;

static __always_inline bool keeps_waits(void)
{
    return bpf_core_field_exists(((struct task_struct *)0)->sched_info.run_delay);
}

static __always_inline __u64 waited_by(const struct task_struct *task)
{
    return keeps_waits() ? task->sched_info.run_delay : 0;
}

static __always_inline __u32 switches_of(const struct task_struct *task)
{
    return task->nvcsw + task->nivcsw;
}

/* It is set when a thread goes to sleep, and stays until the next time. */
static __always_inline bool last_sleep_was_a_block(const struct task_struct *task)
{
    return BPF_CORE_READ_BITFIELD(task, sched_contributes_to_load);
}

static __always_inline void begin_turn(struct trace_turn *before, const struct task_struct *task,
                                       __u32 timing)
{
    before->task = (__u64)task;
    before->waited_ns = waited_by(task);
    if (timing & TRACE_TIME_MODES) {
        before->user_ns = task->utime;
        before->system_ns = task->stime;
        before->sleeps = task->nvcsw;
        before->block_mark = 0;
    }
}

static __always_inline void take_mark(struct trace_turn *before, int id, __u32 switches)
{
    const struct block *block = bpf_map_lookup_elem(&blocks, &id);

    if (block) {
        before->block_mark = block->switches == switches ? block->mark : 0;
        bpf_map_delete_elem(&blocks, &id);
    }
}

/* The kernel adds the wait to `next`'s account only after this. */
static __always_inline void welcome(struct trace_cpu *state, const struct task_struct *next)
{
    const __u32 timing = state->timing;

    if (!timing)
        return;
    begin_turn(&state->before, next, timing);
    if (timing & TRACE_TIME_BLOCKS && last_sleep_was_a_block(next))
        take_mark(&state->before, next->pid, switches_of(next));
}

/* Some kernels do not report every switch. The wait still shows in the thread's own total. */
__noinline int welcome_late(__u32 cpu, bool switching)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct trace_cpu *state = element(&cpus, cpu);

    if (!state)
        return 0;
    begin_turn(&state->before, task, state->timing);
    state->before.sleeps -= switching && state_of(task);
    if (state->timing & TRACE_TIME_BLOCKS)
        take_mark(&state->before, task->pid, switches_of(task) - switching);
    return 0;
}

static __always_inline void end_prelude(const struct task_struct *task)
{
    prelude.waited_ns = waited_by(task);
    prelude.switches = switches_of(task);
    begin_turn(&prelude.turn, task, TRACE_TIME_MODES);
    prelude.start_ns = task->start_boottime;
}

static __always_inline void leave_out_prelude(struct trace_entry *entry)
{
    if (settings.scope == TRACE_PROCESSES && entry->start_ns == prelude.start_ns) {
        entry->standing.waited_ns -= prelude.waited_ns;
        entry->standing.switches -= prelude.switches;
    }
}

/* Without a tick to go by, the kernel too calls it all user time. */
static __always_inline __u32 user_share_of(const struct task_struct *task)
{
    const __u64 user_ns = task->utime;
    const __u64 step = (user_ns + task->stime) / TRACE_WHOLE_SHARE;

    if (!step)
        return task->flags & PF_KTHREAD ? 0 : TRACE_WHOLE_SHARE;
    return user_ns / step;
}

static __always_inline void add_modes(struct trace_times *sum, const struct trace_times *turn)
{
    sum->blocked_ns += turn->blocked_ns;
    sum->user_ns += turn->user_ns;
    sum->system_ns += turn->system_ns;
    sum->sleeps += turn->sleeps;
    sum->untimed_blocks += turn->untimed_blocks;
}

static __always_inline void time_modes(const struct trace_cpu *state, struct trace_sum *sum,
                                       struct trace_entry *entry, struct task_struct *task,
                                       __u64 began_ns)
{
    const struct trace_turn *before = &state->before;
    const __u64 waited_ns = waited_by(task);
    const __s64 blocked_ns = began_ns - waited_ns - before->block_mark;
    struct trace_times turn = {
        .blocked_ns = before->block_mark && blocked_ns > 0 ? blocked_ns : 0,
        .user_ns = task->utime - before->user_ns,
        .system_ns = task->stime - before->system_ns,
        .sleeps = task->nvcsw - before->sleeps,
    };
    __u64 blocked_since_ns = 0;

    if (state->timing & TRACE_TIME_BLOCKS && turn.sleeps && last_sleep_was_a_block(task)) {
        const struct block block = {state->last_ns - waited_ns, switches_of(task)};
        const int id = task->pid;

        if (bpf_map_update_elem(&blocks, &id, &block, BPF_ANY) == 0)
            blocked_since_ns = state->last_ns;
        else
            turn.untimed_blocks = 1;
    }
    add_modes(&sum->times, &turn);
    if (entry) {
        add_modes(&entry->times, &turn);
        entry->standing.blocked_since_ns = blocked_since_ns;
        entry->standing.user_share = user_share_of(task);
    }
}

/* For the current thread, which is in the scope, and whose turn is being charged. */
static __always_inline void time_turn(const struct trace_cpu *state, struct trace_sum *sum,
                                      struct trace_entry *entry, struct task_struct *task,
                                      __u64 began_ns, bool switching)
{
    if (state->before.task != (__u64)task)
        welcome_late(bpf_get_smp_processor_id(), switching);

    const __u64 waited_ns = waited_by(task);
    const __u64 queued_ns = waited_ns - state->before.waited_ns;

    sum->times.queued_ns += queued_ns;
    if (entry) {
        entry->times.queued_ns += queued_ns;
        entry->standing.at_ns = state->last_ns;
        entry->standing.task = (__u64)task;
        entry->standing.waited_ns = waited_ns;
        entry->standing.switches = switches_of(task);
        entry->standing.queued_since_ns = switching && !state_of(task) ? state->last_ns : 0;
        leave_out_prelude(entry);
    }
    if (state->timing & TRACE_TIME_MODES)
        time_modes(state, sum, entry, task, began_ns);
}
