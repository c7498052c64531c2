/* All that the sampler asks of the kernel about CPUs and counters, so that tests can put a scripted
 * one in its place. Calls that return a number return a negative errno on failure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "countertop/base/topology.h"
#include "countertop/kernel/access.h"
#include "countertop/kernel/perf.h"
#include "countertop/kernel/procfs.h"
#include "countertop/kernel/tracer.h"

struct kernel {
    uint64_t (*now_ns)(void);
    struct access (*access)(void);

    bool (*online_cpus)(int *kept, struct cpuset *out, struct error *err);
    bool (*possible_cpus)(struct cpuset *out, struct error *err);
    bool (*topology)(struct arena *arena, struct topology *out, struct error *err);
    /* Its `cpumask` if it is shared, else its `cpus`. */
    bool (*pmu_cpus)(const char *pmu, bool shared, struct cpuset *out);
    /* Replaces `out` with the text of /proc/stat. */
    bool (*cpu_times)(struct buffer *out);

    int (*open)(const union perf_attr *attr, struct perf_target target);
    int (*set_filter)(int fd, const char *filter);
    int (*identify)(int fd, uint64_t *id);
    /* Switches this one event. A leader takes its group along. */
    int (*set_enabled)(int fd, bool enabled);
    ssize_t (*read)(int fd, uint64_t *words, size_t size);
    void (*close)(int fd);

    struct tracer *(*open_tracer)(const struct scope *scope, double budget, struct error *err);
    bool (*thread_schedule)(struct task_id task, struct task_schedule *out);
    /* With a negative `pid`, in any process. */
    bool (*thread_exists)(struct task_id task);
    /* May wait long for a directory service. Any thread may call it. */
    bool (*user_name)(uid_t uid, char *out, size_t size);
    /* Any thread may call these too. The second may wait without end, as procfs_arguments(). */
    bool (*task_stat)(struct task_id task, struct task_stat *out);
    size_t (*arguments)(pid_t pid, char *out, size_t size);
};

extern const struct kernel linux_kernel;

/* Opens an event with the filter that `config` may have. A probe is never inherited: at each fork
 * the kernel would look for its name in the memory of the program that forks, and fail the fork. */
int kernel_open_event(const struct kernel *kernel, const struct perf_config *config,
                      union perf_attr attr, struct perf_target target);
