/* At each context switch, reads the CPU's counters and charges their change to the outgoing thread.
 *
 * A round's entries are handed out one after another from one half of `pages`, while user space
 * reads the other half, so collecting costs what ran and no more. `index` finds a thread's entry
 * again. It is only a hint, shared by all CPUs without locks: a miss makes a second entry, and
 * user space adds the two. Each entry, like each trace_cpu, has a single CPU as its writer. */
#include "kernel/bpf/readings.bpf.h"
#include "kernel/bpf/turns.bpf.h"
#include "kernel/bpf/unreported.bpf.h"
#include "kernel/bpf/waiters.bpf.h"

enum {
    INDEX_PROBES = 4
};

/* Where the command's counts start. It applies if its CPU has made no charge since. */
struct exec_mark {
    __u32 cpu;
    __u32 turn;
    __u32 slots; /* that could be read */
    __u64 time_ns;
    struct trace_reading readings[TRACE_SLOTS];
};

/* The loader sizes the maps. */
ARRAY_MAP(removals, struct trace_removals, BPF_F_MMAPABLE);
ARRAY_MAP(index, __u64, 0);

struct exec_mark exec_mark;

/* Everything about a thread that seldom changes. */
static __always_inline void describe(struct trace_entry *entry, struct task_struct *task)
{
    bpf_get_current_comm(entry->comm, sizeof entry->comm);
    BPF_CORE_READ_STR_INTO(&entry->process, task, group_leader, comm);
}

/* Not inlined, like the other functions without `static`: the verifier then checks it just once.
 * Returns the new entry's position, or -1 if the half is full. */
__noinline int open_entry(__u32 cpu, __u32 tid, __u32 pid)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct trace_cpu *state = element(&cpus, cpu);

    if (!state)
        return -1;

    const __u32 round = state->round;
    const int position = claim_entry(round, state->width);
    struct trace_entry *entry = position < 0 ? NULL : entry_at(round, position);

    if (!entry)
        return -1;
    entry->start_ns = task->start_boottime;
    entry->tid = tid;
    entry->pid = pid;
    entry->uid = state->owner.uid;
    entry->cgroup = state->owner.cgroup;
    entry->cpu = cpu;
    entry->of_kernel = (task->flags & PF_KTHREAD) != 0;
    describe(entry, task);
    entry->round = round;
    return position;
}

/* A hint holds a round and a position. */
static __always_inline __u64 *hint_for(__u32 cpu, __u32 tid, __u32 probe)
{
    const __u32 home = ((__u64)cpu << 32 | tid) * 0x9e3779b97f4a7c15 >> 40;

    return element(&index, (home + probe) & settings.index_mask);
}

/* NULL unless the hint, which is of this round, leads to the thread's entry under the CPU's
 * `owner`. */
static __always_inline struct trace_entry *follow_hint(__u64 hint, const struct task_struct *task,
                                                       __u32 cpu, struct trace_cpu *state,
                                                       __u32 tid)
{
    struct trace_entry *entry = entry_at(hint >> 32, state->position = hint);

    return entry && entry->tid == tid && entry->cpu == cpu &&
                   entry->start_ns == task->start_boottime &&
                   entry->cgroup == state->owner.cgroup && entry->uid == state->owner.uid
               ? entry
               : NULL;
}

/* The current thread's entry, which is opened if need be; NULL if there is no room. */
static __always_inline struct trace_entry *find_entry(const struct task_struct *task, __u32 cpu,
                                                      struct trace_cpu *state, struct ids ids)
{
    const __u32 round = state->round;
    __u64 *hint = NULL;

    for (__u32 probe = 0; probe < INDEX_PROBES; probe++) {
        hint = hint_for(cpu, ids.tid, probe);
        if (!hint)
            return NULL;

        const __u64 seen = *(volatile __u64 *)hint;
        if (seen >> 32 != round)
            break;

        struct trace_entry *entry = follow_hint(seen, task, cpu, state, ids.tid);
        if (entry)
            return entry;
    }

    const int position = open_entry(cpu, ids.tid, ids.pid);
    if (position < 0)
        return NULL;
    *hint = (__u64)round << 32 | position;
    state->position = position;
    return entry_at(round, position);
}

static __always_inline bool awaits_exec_mark(__u32 cpu)
{
    return settings.scope == TRACE_PROCESSES && exec_mark.time_ns && exec_mark.cpu == cpu;
}

__noinline int start_from_exec(__u32 cpu)
{
    struct trace_cpu *state = element(&cpus, cpu);

    if (!state)
        return 0;
    state->last_ns = exec_mark.time_ns;
    state->before = prelude.turn;
    begin_readings(state, exec_mark.time_ns);
    for (__u32 slot = 0; slot < TRACE_SLOTS; slot++)
        if (exec_mark.slots >> slot & 1)
            state->baselines[slot] = exec_mark.readings[slot];
    return 0;
}

static __always_inline bool keeps_its_name(const struct trace_entry *entry,
                                           const struct task_struct *task)
{
    const __u64 *comm = (const __u64 *)task->comm;

    return comm[0] == entry->comm[0] && comm[1] == entry->comm[1];
}

/* For a turn in the scope. */
static __always_inline void book_turn(const struct turn_end *end, struct task_struct *task,
                                      __u32 tid)
{
    const bool switching = end->next;

    if (end->entry) {
        end->entry->busy_ns += end->spent_ns;
        end->entry->switches += switching;
        end->entry->last_ns = end->now_ns;
    }
    end->sum->switches += switching;
    if (tid)
        end->sum->busy_ns += end->spent_ns;
    else
        end->sum->idle_ns += end->spent_ns;
    if (tid && end->state->timing)
        time_turn(end->state, end->sum, end->entry, task, end->now_ns - end->spent_ns, switching);
}

static __always_inline __u64 end_turn(struct trace_cpu *state, __u64 now_ns)
{
    const __u64 began_ns = state->last_ns;

    state->last_ns = now_ns;
    state->turn++;
    return now_ns - began_ns;
}

/* Gives the thread's new owner an entry, however little it goes on to do. */
__noinline int introduce_owner(__u32 cpu, __u32 doubts, bool switching)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct trace_cpu *state = element(&cpus, cpu);
    const struct ids ids = ids_of(task);
    struct trace_entry *entry =
        state && ids.tid != NO_TID ? find_entry(task, cpu, state, ids) : NULL;

    if (entry) {
        entry->last_ns = state->last_ns + 1;
        entry->exited = switching && is_dead(task);
        entry->doubts |= doubts;
    }
    return 0;
}

static __always_inline void doubt(struct trace_sum *sum, struct trace_entry *entry, __u32 doubts)
{
    sum->doubts |= doubts;
    if (entry)
        entry->doubts |= doubts;
}

enum charge_cause {
    CHARGE_SWITCH,
    CHARGE_REQUEST,
    CHARGE_MOVE, /* the thread has just moved itself to another cgroup */
};

/* Charges all since the last charge on this CPU to the current thread. */
static __always_inline void charge(struct trace_cpu *state, __u32 cpu, enum charge_cause cause,
                                   struct task_struct *task, const struct task_struct *next,
                                   __u64 now_ns)
{
    const bool switching = cause == CHARGE_SWITCH;
    struct trace_sum *sum = &state->sums[state->round % 2];
    const struct ids ids = ids_of(task);
    const struct trace_owner owner = owner_of(task);
    const bool ends_in_scope = is_in_scope(ids);
    struct trace_entry *entry = NULL;
    __u32 mixed = 0;

    if (!state->last_ns) {
        state->owner = owner;
        state->last_ns = now_ns;
        catch_up_on_switches(state);
    } else if (state->awaited.task != (__u64)task) {
        state->owner = owner;
        mixed = end_awaited_turn(cpu, now_ns);
    }

    const bool moved = owner.cgroup != state->owner.cgroup;
    const bool new_user = owner.uid != state->owner.uid;
    const bool in_scope = settings.scope == TRACE_CGROUP && moved
                              ? was_in_scope(state->owner.cgroup_address, state->scope_cgroup)
                              : ends_in_scope;

    if (awaits_exec_mark(cpu)) {
        if (exec_mark.turn == state->turn) {
            start_from_exec(cpu);
            mixed = 0;
        }
        exec_mark.time_ns = 0;
    }

    if (in_scope && ids.tid != NO_TID) {
        entry = find_entry(task, cpu, state, ids);
        sum->overflowed |= !entry;
    }
    if (in_scope && settings.scope != TRACE_EVERYTHING)
        sum->mixed |= mixed;
    if (entry) {
        entry->mixed |= mixed;
        entry->exited = switching && is_dead(task);
        if (entry->exited || !switching || !keeps_its_name(entry, task))
            describe(entry, task);
    }

    const struct turn_end end = {
        state, sum, entry, next, cpu, in_scope, state->skipped, now_ns, end_turn(state, now_ns)};

    if (in_scope)
        book_turn(&end, task, ids.tid);
    if (next && !in_scope && !may_enter_scope(&end)) {
        pass_outsider(&end);
    } else {
        state->storm = state->skipped = 0;
        take_readings(&end);
    }
    if (in_scope && end.skipped)
        doubt(sum, entry, TRACE_SCOPE_IN_DOUBT | TRACE_UNREPORTED);
    if (!switching) {
        begin_turn(&state->before, task, state->timing);
        await(state, task);
    }
    if (moved || new_user) {
        __u32 doubts = new_user ? TRACE_OWNER_IN_DOUBT : 0;

        if (moved && cause != CHARGE_MOVE)
            doubts |= in_scope == ends_in_scope ? TRACE_OWNER_IN_DOUBT : TRACE_SCOPE_IN_DOUBT;
        doubt(sum, entry, doubts);
        state->owner = owner;
        if (ends_in_scope)
            introduce_owner(cpu, doubts, switching);
    }
}

/* Where switches are frequent, nearly all are of a thread that has an entry, and so is in the
 * scope, and of which nothing has changed. False for any other. */
static __always_inline bool charge_usual_switch(struct trace_cpu *state, struct trace_sum *sum,
                                                __u32 cpu, struct task_struct *task,
                                                const struct task_struct *next, __u64 now_ns)
{
    const __u32 tid = ids_of(task).tid;
    const __u64 *hint = hint_for(cpu, tid, 0);
    const __u64 seen = hint ? *(const volatile __u64 *)hint : 0;

    if (seen >> 32 != state->round || state->awaited.task != (__u64)task || state->skipped ||
        awaits_exec_mark(cpu))
        return false;

    struct trace_entry *entry = follow_hint(seen, task, cpu, state, tid);
    if (!entry || is_dead(task) || !keeps_its_name(entry, task))
        return false;

    const struct trace_owner owner = owner_of(task);
    if (owner.cgroup != entry->cgroup || owner.uid != entry->uid)
        return false;

    const struct turn_end end = {
        state, sum, entry, next, cpu, true, false, now_ns, end_turn(state, now_ns)};
    book_turn(&end, task, tid);
    take_readings(&end);
    return true;
}

/* Under the budget, readings of the hardware are too rare and too dear to be left to a sample. */
static __always_inline void time_switch(const struct trace_cpu *state, struct trace_sum *sum,
                                        __u64 began_ns)
{
    const __u64 took_ns = bpf_ktime_get_ns() - began_ns;
    const __u64 reading_ns = state->gap.began_ns == began_ns ? state->budget.cost_ns : 0;

    sum->timed_switches++;
    sum->timed_ns += took_ns > reading_ns ? took_ns - reading_ns : 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    const __u64 now_ns = bpf_ktime_get_ns();
    const __u32 cpu = bpf_get_smp_processor_id();
    struct trace_cpu *state = element(&cpus, cpu);
    struct task_struct *task = (void *)arguments[1];
    const struct task_struct *next = (void *)arguments[2];

    if (!state || !next)
        return 0;
    if (!state->watched) {
        welcome(state, next);
        return 0;
    }

    struct trace_sum *sum = &state->sums[state->round % 2];
    state->switches++;
    if (__builtin_expect(!charge_usual_switch(state, sum, cpu, task, next, now_ns), false))
        charge(state, cpu, CHARGE_SWITCH, task, next, now_ns);
    if (next->cgroups == task->cgroups)
        state->owner.uid = next->real_cred->euid.val;
    else
        state->owner = owner_of(next);
    await(state, next);
    welcome(state, next);
    if (++sum->any_switches % TRACE_TIMED_EVERY == 1)
        time_switch(state, sum, now_ns);
    return 0;
}

__noinline int charge_in_mid_turn(__u32 cpu, bool moved_itself)
{
    struct trace_cpu *state = element(&cpus, cpu);

    if (state && state->watched)
        charge(state, cpu, moved_itself ? CHARGE_MOVE : CHARGE_REQUEST, bpf_get_current_task_btf(),
               NULL, bpf_ktime_get_ns());
    return 0;
}

/* It runs in the thread that asked for the move, with interrupts off. */
SEC("raw_tp/cgroup_attach_task")
int on_move(void *context)
{
    return charge_in_mid_turn(bpf_get_smp_processor_id(), true);
}

SEC("raw_tp/cgroup_rmdir")
int on_removal(struct bpf_raw_tracepoint_args *event)
{
    struct cgroup *group = (void *)event->args[0];
    struct cgroup *parent = (void *)BPF_CORE_READ(group, self.parent);
    struct trace_removals *removed = element(&removals, 0);

    /* The hierarchies of version 1 have numbers of their own. */
    if (!removed || BPF_CORE_READ(group, root, hierarchy_id) != 0)
        return 0;

    struct trace_removal *removal = &removed->ring[removed->count++ % TRACE_REMOVALS];
    removal->parent = BPF_CORE_READ(parent, kn, id);
    bpf_probe_read_kernel_str(removal->name, sizeof removal->name, BPF_CORE_READ(group, kn, name));
    removal->cgroup = BPF_CORE_READ(group, kn, id);
    return 0;
}

__noinline int arm(__u32 cpu, __u32 slots)
{
    struct trace_cpu *state = element(&cpus, cpu);

    if (!state)
        return 0;

    const __u64 start_ns = settings.values_only ? state->last_ns : 0;
    for (__u32 slot = 0; slot < TRACE_SLOTS; slot++)
        if (!(state->armed >> slot & 1))
            state->baselines[slot] = (struct trace_reading){0, start_ns, start_ns};
    begin_readings(state, state->last_ns);
    state->budget.readings = 0;
    state->stale &= state->armed & slots;
    state->armed = slots;
    return 0;
}

/* Never attached: user space runs it on one CPU, where no switch can come between. */
SEC("raw_tp")
int on_request(struct bpf_raw_tracepoint_args *request)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    struct trace_cpu *state = element(&cpus, cpu);

    if (request->args[0] == TRACE_INTRODUCE) {
        learn_namespace();
        return 0;
    }
    if (request->args[0] == TRACE_SET_CLOCK)
        return set_queue_clock();
    if (request->args[0] == TRACE_LOOK_FOR)
        return look_for(request->args[1], request->args[2]);
    if (!state)
        return 0;
    charge_in_mid_turn(cpu, false);
    if (request->args[0] == TRACE_ARM)
        return arm(cpu, request->args[1]);
    if (state->timing & TRACE_TIME_WAITS && walk_queue())
        state->sums[state->round % 2].crowded = true;
    state->round = request->args[1];
    state->width = request->args[2];
    return 0;
}

/* Every new id passes here, so a member's id is never mistaken once it is reused. */
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *event)
{
    struct task_struct *child = (void *)event->args[1];
    const struct ids parent = ids_of(bpf_get_current_task_btf());
    __u8 *membership = membership_of(settings.in_pid_namespace ? ids_in_namespace(child).tid
                                                               : BPF_CORE_READ(child, pid));

    if (membership)
        *membership = settings.scope == TRACE_PROCESSES && is_in_scope(parent) &&
                      BPF_CORE_READ(child, pid) == BPF_CORE_READ(child, tgid);
    return 0;
}

/* This can be preempted, so it leaves the CPU's state to the next charge. */
SEC("raw_tp/sched_process_exec")
int on_exec(void *context)
{
    const __u32 cpu = bpf_get_smp_processor_id();
    const volatile struct trace_cpu *state = element(&cpus, cpu);
    __u8 *membership = membership_of(ids_of(bpf_get_current_task_btf()).pid);

    if (!state || !membership || *membership != TRACE_MEMBER_AFTER_EXEC)
        return 0;

    const __u64 now_ns = bpf_ktime_get_ns();
    exec_mark.cpu = cpu;
    exec_mark.turn = state->turn;
    for (__u32 slot = 0; slot < TRACE_SLOTS; slot++)
        exec_mark.slots |= (__u32)read_slot(cpu, slot, now_ns, &exec_mark.readings[slot]) << slot;
    end_prelude(bpf_get_current_task_btf());
    exec_mark.time_ns = settings.values_only ? now_ns : bpf_ktime_get_ns();
    *membership = TRACE_MEMBER;
    return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context)
{
    struct task_struct *task = (void *)bpf_get_current_task();

    *departure_of(task) = (struct departure){(__u64)task, ids_in_namespace(task)};
    return 0;
}

/* Attached for a moment, to time the kernel's way into a program and out again. */
SEC("raw_tp/sched_process_wait")
int do_nothing(void *context)
{
    return 0;
}

#include "kernel/bpf/processes.bpf.h"
