/* Processes and threads as /proc shows them. COUNTERTOP_ROOT does not apply. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/base/vector.h"

struct task_id {
    pid_t pid;
    pid_t tid;
};
typedef VECTOR(struct task_id) task_list;

/* Replaces `out` with a file such as "/proc/%d/maps". On failure errno says why. */
bool procfs_read(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* The number in a file of /proc/sys, such as "fs/nr_open"; or `otherwise`. */
long procfs_setting(const char *name, long otherwise);

/* Fails if its ids are those of another PID namespace. */
bool procfs_is_ours(struct error *err);

enum {
    TASK_NAME_SIZE = 64
};

struct task_stat {
    char comm[TASK_NAME_SIZE];
    char state;
    bool exiting; /* from the start of its exit on, which is long before `state` shows it */
    bool of_kernel;
    pid_t parent;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t busy_ns; /* in steps of a clock tick, as are the next two */
    uint64_t user_ns;
    uint64_t start_ns;
    int32_t cpu;
};

bool procfs_parse_stat(const char *text, struct task_stat *out);
bool procfs_task_stat(struct task_id task, struct task_stat *out);

struct task_status {
    pid_t pid; /* of its process */
    uid_t uid; /* the effective one */
    uint64_t switches;
    uint64_t sleeps; /* the voluntary ones */
};

bool procfs_parse_status(const char *text, struct task_status *out);
bool procfs_task_status(pid_t tid, struct task_status *out);

struct task_schedule {
    uint64_t busy_ns;
    uint64_t turns;     /* times that it was put on a CPU */
    uint64_t waited_ns; /* for a CPU, without a wait that is not over */
};

/* The cheapest way to see whether a thread has run. Some kernels lack it. */
bool procfs_task_schedule(struct task_id task, struct task_schedule *out);

/* Replaces `out` with the thread's place in the cgroup2 hierarchy. */
bool procfs_task_cgroup(struct task_id task, struct buffer *out);

/* Reads the start of a process's arguments, and returns its length. This takes the lock of the
 * process's memory, and may wait for it without end. */
size_t procfs_arguments(pid_t pid, char *out, size_t size);

/* Whether /proc is mounted so that users cannot see each other's processes. */
bool procfs_hides_processes(void);

/* Reads the next "cpuN" line of /proc/stat and advances `*cursor`. False when there is none. */
bool procfs_next_cpu_time(const char **cursor, int *cpu, uint64_t *busy_ns);
