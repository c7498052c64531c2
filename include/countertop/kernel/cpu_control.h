/* The cgroups' cpu controller, in whichever version of the hierarchy has it. */
#pragma once

#include "countertop/kernel/procfs.h"

struct cpu_control {
    struct buffer mount; /* empty if there is none */
    bool version_1;
};

struct cpu_allowance {
    uint64_t quota_ns;
    uint64_t period_ns;
    uint64_t throttled_ns; /* in all its life */
    uint64_t throttled_periods;
};

void cpu_control_find(struct cpu_control *out);

/* False unless that cgroup has a limit of its own. */
bool cpu_control_read(const struct cpu_control *control, const char *cgroup,
                      struct cpu_allowance *out);

/* Replaces `out` with the thread's place in the controller's hierarchy of version 1. */
bool cpu_control_cgroup_of(struct task_id task, struct buffer *out);
