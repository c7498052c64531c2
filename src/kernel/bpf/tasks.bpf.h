/* For BPF programs: who a task is, and whether it is in the scope. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "countertop/kernel/trace_format.h"

#define RELOCATED __attribute__((preserve_access_index))

/* The few kernel fields that we read. libbpf finds their offsets when it loads us. */
struct upid {
    int nr;
    void *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct cred {
    struct {
        __u32 val;
    } RELOCATED euid;
} RELOCATED;

struct kernfs_node {
    const char *name;
    __u64 id;
} RELOCATED;

struct cgroup_root {
    int hierarchy_id;
} RELOCATED;

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
    struct cgroup_subsys_state self; /* always the first */
    struct kernfs_node *kn;
    struct cgroup_root *root;
} RELOCATED;

struct css_set {
    struct cgroup *dfl_cgrp;
} RELOCATED;

struct list_head {
    struct list_head *next;
    struct list_head *prev;
} RELOCATED;

struct sched_info {
    __u64 run_delay;
    __u64 last_arrival;
    __u64 last_queued;
} RELOCATED;

struct sched_entity {
    __u64 sum_exec_runtime;
    struct list_head group_node;
    struct cfs_rq *cfs_rq;
} RELOCATED;

struct sched_rt_entity {
    struct list_head run_list;
} RELOCATED;

struct task_struct {
    unsigned long nvcsw;
    unsigned long nivcsw;
    unsigned long min_flt;
    unsigned long maj_flt;
    struct css_set *cgroups;
    unsigned int __state;
    int pid;
    int tgid;
    unsigned int sched_migrated : 1;
    __u64 start_boottime;
    char comm[TRACE_NAME_SIZE];
    struct task_struct *group_leader;
    struct pid *thread_pid;
    const struct cred *real_cred;
    unsigned int flags;
    int on_cpu;
    int wake_cpu;
    unsigned int sched_contributes_to_load : 1;
    struct sched_entity se;
    struct sched_rt_entity rt;
    struct sched_info sched_info;
    __u64 utime;
    __u64 stime;
} RELOCATED;

struct task_struct___before_5_14 {
    long state;
} RELOCATED;

enum {
    TASK_DEAD = 0x80,
    DEPARTURES = 1024,
    DEEPEST_CGROUP = 64,
    USUAL_CGROUP_DEPTH = 8,
    NO_TID = -1,
};

struct ids {
    __u32 tid;
    __u32 pid;
};

struct member_row {
    __u8 membership[TRACE_MEMBER_ROW];
};

/* A thread loses its ids in a namespace before its last switch. */
struct departure {
    __u64 task;
    struct ids ids;
};

#define ARRAY_MAP(name, value_type, flags)                                                         \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_ARRAY);                                                          \
        __uint(map_flags, flags);                                                                  \
        __uint(max_entries, 1);                                                                    \
        __uint(key_size, sizeof(__u32));                                                           \
        __uint(value_size, sizeof(value_type));                                                    \
    } name SEC(".maps")

ARRAY_MAP(cpus, struct trace_cpu, BPF_F_MMAPABLE);
ARRAY_MAP(members, struct member_row, BPF_F_MMAPABLE);

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} cgroup SEC(".maps");

const volatile struct trace_settings settings;

void *our_namespace;
__u32 our_level;
struct departure departures[DEPARTURES];

const char licence[] SEC("license") = "Dual MIT/GPL";

static __always_inline void *element(void *map, __u32 key)
{
    return bpf_map_lookup_elem(map, &key);
}

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
    return (void *)pid->numbers + level * bpf_core_type_size(struct upid);
}

/* Ids are given as the current thread sees them. */
static __always_inline void learn_namespace(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const struct upid *upid = upid_at(pid, our_level = BPF_CORE_READ(pid, level));

    our_namespace = BPF_CORE_READ(upid, ns);
}

static __always_inline __u32 id_in_namespace(struct pid *pid)
{
    struct upid *upid = upid_at(pid, our_level);

    if (!pid || BPF_CORE_READ(pid, level) < our_level || BPF_CORE_READ(upid, ns) != our_namespace)
        return NO_TID;
    return BPF_CORE_READ(upid, nr);
}

static __always_inline struct departure *departure_of(struct task_struct *task)
{
    return &departures[(__u32)BPF_CORE_READ(task, pid) % DEPARTURES];
}

static __always_inline struct ids ids_in_namespace(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const struct departure *departure = departure_of(task);

    if (!pid && departure->task == (__u64)task)
        return departure->ids;
    return (struct ids){id_in_namespace(pid),
                        id_in_namespace(BPF_CORE_READ(task, group_leader, thread_pid))};
}

/* `task` must be one that can be read directly: the current one, or a tracepoint's. */
static __always_inline struct ids ids_of(struct task_struct *task)
{
    if (settings.in_pid_namespace && task->pid)
        return ids_in_namespace(task);
    return (struct ids){task->pid, task->tgid};
}

static __always_inline __u8 *membership_of(__u32 id)
{
    struct member_row *row = element(&members, id / TRACE_MEMBER_ROW);

    if (!row)
        return NULL;
    barrier_var(row);
    return &row->membership[id % TRACE_MEMBER_ROW];
}

static __always_inline bool is_in_scope(struct ids ids)
{
    if (settings.scope == TRACE_EVERYTHING)
        return true;
    if (settings.scope == TRACE_CGROUP)
        return ids.tid && bpf_current_task_under_cgroup(&cgroup, 0) == 1;

    const __u8 *membership = membership_of(settings.scope == TRACE_THREADS ? ids.tid : ids.pid);
    return membership && *membership == TRACE_MEMBER;
}

static __always_inline struct trace_owner owner_of(const struct task_struct *task)
{
    const struct cgroup *group = task->cgroups->dfl_cgrp;

    return (struct trace_owner){group->kn->id, (__u64)group, task->real_cred->euid.val};
}

/* For the task that is about to run, which the helper cannot be asked about. */
static __always_inline bool may_be_in_scope(const struct task_struct *task,
                                            const struct trace_cpu *state)
{
    if (settings.scope != TRACE_CGROUP) {
        struct task_struct *known = (struct task_struct *)task;
        const __u8 *membership =
            membership_of(settings.scope == TRACE_THREADS ? ids_of(known).tid : ids_of(known).pid);

        return membership && *membership != TRACE_OUTSIDER;
    }
    if (!task->pid)
        return false;

    const struct cgroup *group = task->cgroups->dfl_cgrp;
    for (int depth = 0; depth < USUAL_CGROUP_DEPTH && group->kn->id != state->scope_cgroup;
         depth++) {
        if (!group->self.parent)
            return false;
        group = group->self.parent->cgroup;
    }
    return true;
}

/* Perf counts a migration when such a task has got the CPU. */
static __always_inline bool has_just_moved(const struct task_struct *task)
{
    return !bpf_core_field_exists(task->sched_migrated) ||
           BPF_CORE_READ_BITFIELD(task, sched_migrated);
}

/* The helper knows only where the thread is now. */
__noinline int was_in_scope(__u64 address, __u64 scope_cgroup)
{
    struct cgroup *group = (void *)address;

    for (int depth = 0; group && depth < DEEPEST_CGROUP; depth++) {
        if (BPF_CORE_READ(group, kn, id) == scope_cgroup)
            return true;
        group = (void *)BPF_CORE_READ(group, self.parent);
    }
    return false;
}

/* For a task that can be read directly. */
static __always_inline __u32 state_of(struct task_struct *task)
{
    if (bpf_core_field_exists(task->__state))
        return task->__state;
    return ((struct task_struct___before_5_14 *)task)->state;
}

static __always_inline bool is_dead(struct task_struct *task)
{
    return state_of(task) & TASK_DEAD;
}
