/* Some kernels do not report the switch out of certain tasks. It shows at the next charge, which
 * finds another task on the CPU than the one that the last switch went to.
 *
 * The scheduler's accounts say when the CPU changed hands, so time can be split. Counters cannot:
 * their change goes to the second thread, and is marked wherever the first may have a part in it.
 */
#pragma once

#include "kernel/bpf/readings.bpf.h"
#include "kernel/bpf/waiters.bpf.h"

static __always_inline void await(struct trace_cpu *state, const struct task_struct *task)
{
    state->awaited = (struct trace_awaited){(__u64)task, task->se.sum_exec_runtime,
                                            task->min_flt + task->maj_flt};
}

/* How many switches the scheduler has made beyond those that we know of, or 0 if it won't say. */
static __always_inline __u32 catch_up_on_switches(struct trace_cpu *state)
{
    const struct rq *queue = this_queue();
    const __u32 known = state->switches;

    if (queue)
        state->switches = BPF_CORE_READ(queue, nr_switches);
    return state->switches - known;
}

/* The idle thread's arrival is not kept. */
static __always_inline __u64 length_of_awaited_turn(const struct trace_cpu *state, __u64 now_ns)
{
    const struct task_struct *second = bpf_get_current_task_btf();
    const struct task_struct *first = (void *)state->awaited.task;
    const __s64 length_ns = second->pid && keeps_waits() && this_queue()
                                ? second->sched_info.last_arrival + queue_clock_lag - state->last_ns
                                : BPF_CORE_READ(first, se.sum_exec_runtime) - state->awaited.ran_ns;
    const __s64 both_ns = now_ns - state->last_ns;

    return length_ns < 0 ? 0 : length_ns < both_ns ? length_ns : both_ns;
}

/* Perf counts a fault as it begins, and the task as it ends. One that is asleep is in none. */
static __always_inline __u32 slots_spared_by_awaited(const struct trace_cpu *state)
{
    struct task_struct *first = (void *)state->awaited.task;
    const __u64 faults = BPF_CORE_READ(first, min_flt) + BPF_CORE_READ(first, maj_flt);
    const bool faultless =
        faults == state->awaited.faults && probe_state(first) & TASK_INTERRUPTIBLE;

    return state->settled | (faultless ? state->faults : 0);
}

__noinline __u32 has_moved(__u32 cpu, __u32 slot)
{
    const struct trace_cpu *state = element(&cpus, cpu);

    slot %= TRACE_SLOTS; /* for the verifier */
    return state && state->armed >> slot & 1 &&
           (state->hardware >> slot & 1 || read_value(cpu, slot) != state->baselines[slot].value);
}

/* Kernels allow 512 bytes of stack for a whole chain of calls, so the entry is made in place. */
__noinline int book_awaited_turn(__u32 cpu, __u64 length_ns, __u32 switches)
{
    struct trace_cpu *state = element(&cpus, cpu);

    if (!state)
        return 0;

    struct task_struct *task = (void *)state->awaited.task;
    const struct ids ids = probe_ids(task, state);
    if (ids.tid == NO_TID)
        return 0;

    const __u32 round = state->round;
    struct trace_sum *sum = &state->sums[round % 2];
    sum->busy_ns += length_ns;
    sum->switches += switches;
    if (settings.scope != TRACE_EVERYTHING)
        sum->doubts |= TRACE_SCOPE_IN_DOUBT | TRACE_UNREPORTED;

    const int position = claim_entry(round, state->width);
    struct trace_entry *entry = position < 0 ? NULL : entry_at(round, position);
    if (!entry) {
        sum->overflowed = true;
        return 0;
    }
    probe_identity(entry, task, ids);
    probe_names(entry, task);
    entry->cpu = cpu;
    entry->busy_ns = length_ns;
    entry->switches = switches;
    entry->last_ns = state->last_ns;
    entry->doubts = TRACE_SCOPE_IN_DOUBT;
    entry->round = round;
    return 0;
}

/* Leaves the CPU as if the current thread's arrival had been reported, but nothing read. Returns
 * the slots whose next change is not that thread's alone. */
__noinline __u32 end_awaited_turn(__u32 cpu, __u64 now_ns)
{
    struct trace_cpu *state = element(&cpus, cpu);
    __u32 mixed = 0;

    if (!state)
        return 0;

    const __u32 switches = catch_up_on_switches(state);
    const __u32 spared = switches == 1 ? slots_spared_by_awaited(state) : 0;
    const __u64 length_ns = length_of_awaited_turn(state, now_ns);

    for (__u32 slot = 0; slot < TRACE_SLOTS; slot++)
        mixed |= has_moved(cpu, slot) << slot;
    state->last_ns += length_ns;
    book_awaited_turn(cpu, length_ns, switches ?: 1);
    state->settled = 0;
    state->misled = true;
    return mixed & ~spared;
}
