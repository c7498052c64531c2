/* Processes and threads as /proc shows them. COUNTERTOP_ROOT does not apply. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "countertop/base/buffer.h"
#include "countertop/base/vector.h"
#include "countertop/kernel/scope.h"

struct task_id {
    pid_t pid;
    pid_t tid;
};
typedef VECTOR(struct task_id) task_list;

/* Replaces `out` with the threads that are in the scope now, a process's threads together. False
 * when memory runs out. */
bool procfs_list_tasks(const struct scope *scope, task_list *out);

/* Replaces `out` with a file such as "/proc/%d/maps". On failure errno says why. */
bool procfs_read(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

enum {
    TASK_NAME_SIZE = 64
};

struct task_stat {
    char comm[TASK_NAME_SIZE];
    char state;
    pid_t parent;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t busy_ns; /* in steps of a clock tick, as is `start_ns` */
    uint64_t start_ns;
    int32_t cpu;
};

bool procfs_parse_stat(const char *text, struct task_stat *out);
bool procfs_task_stat(struct task_id task, struct task_stat *out);
