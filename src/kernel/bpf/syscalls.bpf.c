/* Tallies system calls by thread, number and error. Entries come from two halves of an array and
 * are found again by hints, as in tracer.bpf.c; here each has a single thread as its writer.
 *
 * A call counts when it ends. Its time so far is taken by whoever moves its `since` on: the thread
 * itself when it returns, or the walk at the end of each interval. */
#include "countertop/kernel/syscall_format.h"
#include "kernel/bpf/tasks.bpf.h"

struct pt_regs___x86 {
    unsigned long orig_ax;
} RELOCATED;

struct pt_regs___arm64 {
    __s32 syscallno;
} RELOCATED;

struct pt_regs___s390 {
    unsigned int int_code;
    unsigned long flags;
} RELOCATED;

struct thread_info___calls {
    unsigned long flags;
    __u32 status;
    __u32 cpu;
} RELOCATED;

struct task_struct___calls {
    struct thread_info___calls thread_info;
    unsigned int flags;
    unsigned int cpu; /* before 5.16 */
} RELOCATED;

struct bpf_iter_meta___calls {
    void *seq;
} RELOCATED;

struct bpf_iter__task___calls {
    struct bpf_iter_meta___calls *meta;
    struct task_struct *task;
} RELOCATED;

struct sigaction___calls {
    void *sa_handler;
    unsigned long sa_flags;
} RELOCATED;

struct k_sigaction___calls {
    struct sigaction___calls sa;
} RELOCATED;

/* The kernel's results for a call that a signal broke off. The program never sees them. */
enum {
    RESTART_IF_ASKED = 512,
    RESTART_ALWAYS = 513,
    RESTART_UNLESS_HANDLED = 514,
    RESUME_UNLESS_HANDLED = 516,
};

enum {
    SIGNAL_RESTARTS = 0x10000000, /* SA_RESTART */
    SIGNAL_IGNORED = 1,
    INTERRUPTED = 4, /* EINTR */
    X86_TS_COMPAT = 2,
    ARM64_TIF_32BIT = 1 << 22,
    S390_TIF_31BIT = 1 << 16,
    S390_PIF_SYSCALL = 1,
    TASK_ASLEEP = 3,
    PF_NEVER_IN_USER_MODE = 0x200000 | 0x4000 | 0x10, /* kernel threads, vhost and io_uring's */
    MAX_ERRNO = 4095,
    NO_CALL = -1,
    HINT_PROBES = 4,
};

/* Values of `since` that are no times. */
enum {
    NEVER_SEEN,
    BETWEEN_CALLS,
};

struct open_call {
    __u64 since;
    __u32 number;
    __u32 broken_off; /* such a result, until it is known how the call ends; else 0 */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct open_call);
} open_calls SEC(".maps");

ARRAY_MAP(rounds, struct syscall_round, BPF_F_MMAPABLE);
ARRAY_MAP(writers, struct syscall_cpu, BPF_F_MMAPABLE);
ARRAY_MAP(entries, struct syscall_entry, BPF_F_MMAPABLE);
ARRAY_MAP(hints, __u64, 0);

const volatile struct syscall_sizes sizes SEC(".rodata.sizes");

__u64 began_ns; /* since boot */

static __always_inline long number_in(void *registers)
{
    struct pt_regs___x86 *x86 = registers;
    struct pt_regs___arm64 *arm64 = registers;
    struct pt_regs___s390 *s390 = registers;

    if (bpf_core_field_exists(x86->orig_ax))
        return (int)x86->orig_ax;
    if (bpf_core_field_exists(arm64->syscallno))
        return arm64->syscallno;
    if (bpf_core_field_exists(s390->int_code))
        return s390->flags & S390_PIF_SYSCALL ? (long)(s390->int_code & 0xffff) : NO_CALL;
    return SYSCALL_INVALID;
}

static __always_inline bool is_compat(struct task_struct *task)
{
    const struct task_struct___calls *more = (void *)task;

    if (bpf_core_field_exists(((struct pt_regs___x86 *)0)->orig_ax))
        return more->thread_info.status & X86_TS_COMPAT;
    if (bpf_core_field_exists(((struct pt_regs___arm64 *)0)->syscallno))
        return more->thread_info.flags & ARM64_TIF_32BIT;
    return bpf_core_field_exists(((struct pt_regs___s390 *)0)->int_code) &&
           more->thread_info.flags & S390_TIF_31BIT;
}

static __always_inline __u32 full_number(struct task_struct *task, __u32 number)
{
    return (number & SYSCALL_COMPAT ? SYSCALL_INVALID : number) |
           (is_compat(task) ? SYSCALL_COMPAT : 0);
}

/* After sigreturn the result is just a register of the code that was interrupted. */
static __always_inline __u32 error_of(void *registers, long result)
{
    return result >= 0 || result < -MAX_ERRNO || number_in(registers) == NO_CALL ? 0 : -result;
}

static __always_inline bool is_restart(__u32 error)
{
    return (error >= RESTART_IF_ASKED && error <= RESTART_UNLESS_HANDLED) ||
           error == RESUME_UNLESS_HANDLED;
}

static __always_inline bool is_watched(__u32 cpu)
{
    const struct trace_cpu *state = element(&cpus, cpu);

    return state && state->watched;
}

static __always_inline void describe(struct syscall_entry *entry, struct task_struct *task,
                                     struct ids ids)
{
    const struct trace_owner owner = owner_of(task);

    entry->start_ns = task->start_boottime;
    entry->cgroup = owner.cgroup;
    entry->tid = ids.tid;
    entry->uid = owner.uid;
    entry->pid = ids.pid;
    __builtin_memcpy(entry->comm, (const __u64 *)task->comm, sizeof entry->comm);
    __builtin_memcpy(entry->process, (const __u64 *)task->group_leader->comm,
                     sizeof entry->process);
}

/* NULL if the half is full. A hint holds a round and a position. */
static __always_inline struct syscall_entry *find_entry(struct syscall_half *half, __u32 round,
                                                        struct task_struct *task, __u32 number,
                                                        __u32 error)
{
    const struct ids ids = ids_of(task);
    const struct trace_owner owner = owner_of(task);
    const __u32 home = ((__u64)(number ^ error << 12) << 32 | task->pid) * 0x9e3779b97f4a7c15 >> 40;
    struct syscall_entry *entry;
    __u64 *hint = NULL;

    for (__u32 probe = 0; probe < HINT_PROBES; probe++) {
        hint = element(&hints, (home + probe) & sizes.index_mask);
        if (!hint)
            return NULL;

        const __u64 seen = *(volatile __u64 *)hint;
        if (seen >> 32 != round)
            break;
        entry = element(&entries, seen);
        if (entry && entry->tid == ids.tid && entry->number == number && entry->error == error &&
            entry->start_ns == task->start_boottime && entry->cgroup == owner.cgroup &&
            entry->uid == owner.uid)
            return entry;
    }

    const __u64 place = __sync_fetch_and_add(&half->used, 1);
    const __u32 position = round % 2 * sizes.half_entries + place;

    entry = place < sizes.half_entries ? element(&entries, position) : NULL;
    if (!entry)
        return NULL;
    describe(entry, task, ids);
    entry->number = number;
    entry->error = error;
    entry->cpu = bpf_get_smp_processor_id();
    entry->calls = entry->time_ns = 0;
    *hint = (__u64)round << 32 | position;
    return entry;
}

/* Ends the current thread's call, and counts it `calls` times. */
static __always_inline void tally(struct open_call *call, __u32 error, __u32 calls)
{
    struct syscall_cpu *cpu = element(&writers, bpf_get_smp_processor_id());
    struct syscall_round *state = element(&rounds, 0);

    if (!cpu || !state)
        return;
    call->broken_off = 0;
    __sync_fetch_and_add(&cpu->writers, 1);

    /* The exchange is also the barrier between the line above and the reading of the round. */
    const __u64 since = __sync_lock_test_and_set(&call->since, BETWEEN_CALLS);
    const __u32 round = *(volatile __u32 *)&state->number;
    struct syscall_half *half = &state->halves[round % 2];
    struct syscall_entry *entry =
        find_entry(half, round, bpf_get_current_task_btf(), call->number, error);

    if (entry) {
        entry->calls += calls;
        entry->time_ns += since > BETWEEN_CALLS ? bpf_ktime_get_ns() - since : 0;
    } else {
        __sync_fetch_and_add(&half->lost, 1);
    }
    __sync_fetch_and_add(&cpu->writers, -1);
}

static __always_inline void lose_call(void)
{
    struct syscall_round *state = element(&rounds, 0);

    if (state)
        __sync_fetch_and_add(&state->halves[state->number % 2].lost, 1);
}

static __always_inline struct open_call *open_call_of(struct task_struct *task, bool create)
{
    return bpf_task_storage_get(&open_calls, task, NULL,
                                create ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

SEC("tp_btf/sys_enter")
int on_call(__u64 *arguments)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct open_call *call = is_in_scope(ids_of(task)) ? open_call_of(task, true) : NULL;

    if (call) {
        if (call->broken_off)
            tally(call, 0, 1);
        call->number = full_number(task, arguments[1]);
        *(volatile __u64 *)&call->since = bpf_ktime_get_ns();
    }
    return 0;
}

/* A call returns without having been seen to begin if seccomp denied it, if the thread came into
 * the scope during it, and in the child of a fork, which did not make it. */
SEC("tp_btf/sys_exit")
int on_return(__u64 *arguments)
{
    struct task_struct *task = bpf_get_current_task_btf();
    void *registers = (void *)arguments[0];
    const long result = arguments[1];
    const bool in_scope = is_in_scope(ids_of(task));
    struct open_call *call =
        in_scope || settings.scope == TRACE_CGROUP ? open_call_of(task, in_scope) : NULL;

    if (!call) {
        if (in_scope)
            lose_call();
        return 0;
    }

    const __u64 since = call->since;
    if (!in_scope || !is_watched(bpf_get_smp_processor_id()) ||
        (since == NEVER_SEEN && result == 0 && task->start_boottime >= began_ns)) {
        call->since = BETWEEN_CALLS;
        return 0;
    }

    const __u32 error = error_of(registers, result);
    const bool broken_off = is_restart(error);

    if (since <= BETWEEN_CALLS)
        call->number = full_number(task, number_in(registers));
    tally(call, broken_off ? 0 : error, !broken_off);
    if (broken_off)
        call->broken_off = error;
    return 0;
}

/* A handler decides whether a call that was broken off fails or starts again. */
SEC("tp_btf/signal_deliver")
int on_signal(__u64 *arguments)
{
    const struct k_sigaction___calls *action = (void *)arguments[2];
    struct open_call *call = open_call_of(bpf_get_current_task_btf(), false);

    if (!call || !call->broken_off || (__u64)BPF_CORE_READ(action, sa.sa_handler) <= SIGNAL_IGNORED)
        return 0;

    const bool restarts = call->broken_off == RESTART_ALWAYS ||
                          (call->broken_off == RESTART_IF_ASKED &&
                           BPF_CORE_READ(action, sa.sa_flags) & SIGNAL_RESTARTS);
    tally(call, restarts ? 0 : INTERRUPTED, 1);
    return 0;
}

/* exit and exit_group never return. */
SEC("tp_btf/sched_process_exit")
int on_last_call(void *context)
{
    struct open_call *call = open_call_of(bpf_get_current_task_btf(), false);

    if (call && (call->broken_off ||
                 (call->since > BETWEEN_CALLS && is_watched(bpf_get_smp_processor_id()))))
        tally(call, 0, 1);
    else if (call)
        call->since = BETWEEN_CALLS;
    return 0;
}

static __always_inline __u32 cpu_of(struct task_struct *task)
{
    const struct task_struct___calls *more = (void *)task;

    return bpf_core_field_exists(more->thread_info.cpu) ? more->thread_info.cpu : more->cpu;
}

/* Like is_in_scope(), for a task that need not be the current one. */
static __always_inline bool belongs(struct task_struct *task)
{
    if (settings.scope != TRACE_CGROUP)
        return is_in_scope(ids_of(task));

    const struct trace_cpu *state = element(&cpus, cpu_of(task));
    return state && was_in_scope(owner_of(task).cgroup_address, state->scope_cgroup);
}

/* Runs once, for the threads that were asleep in a call before we came. */
SEC("iter/task")
int find_sleepers(struct bpf_iter__task___calls *context)
{
    struct task_struct *task = context->task;

    if (!began_ns) {
        learn_namespace();
        began_ns = bpf_ktime_get_boot_ns();
    }
    if (!task || !(task->__state & TASK_ASLEEP) ||
        ((struct task_struct___calls *)task)->flags & PF_NEVER_IN_USER_MODE || !belongs(task))
        return 0;

    const long number = number_in((void *)bpf_task_pt_regs(task));
    struct open_call *call = number < 0 ? NULL : open_call_of(task, true);

    if (call && call->since == NEVER_SEEN && task->__state & TASK_ASLEEP) {
        call->number = full_number(task, number);
        __sync_val_compare_and_swap(&call->since, NEVER_SEEN, bpf_ktime_get_ns());
    }
    return 0;
}

/* Writes out an entry for each call in progress, with its time since the last walk. */
SEC("iter/task")
int charge_open_calls(struct bpf_iter__task___calls *context)
{
    struct task_struct *task = context->task;
    struct open_call *call = task ? open_call_of(task, false) : NULL;

    if (!task || !call)
        return 0;

    const __u64 since = *(volatile __u64 *)&call->since;
    const __u64 now_ns = bpf_ktime_get_ns();
    struct syscall_entry entry = {
        .number = call->number,
        .time_ns = now_ns - since,
        .cpu = cpu_of(task),
    };

    if (since <= BETWEEN_CALLS || __sync_val_compare_and_swap(&call->since, since, now_ns) != since)
        return 0;
    if (is_watched(entry.cpu) && belongs(task)) {
        describe(&entry, task, ids_of(task));
        bpf_seq_write(context->meta->seq, &entry, sizeof entry);
    }
    return 0;
}
