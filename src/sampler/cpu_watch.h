/* The counters on CPUs and on shared PMUs, kept open as CPUs come and go. */
#pragma once

#include <stdbool.h>

#include "sampler/starvation.h"

struct watched_cpu {
    struct site own;
    struct site domain;
    struct count busy;
    uint64_t ticked_busy_ns; /* as /proc/stat last had it */
    bool has_ticks;
    bool was_online; /* at some time in this interval */
    uint64_t offline_since_ns;
};

struct cpu_watch {
    const struct roster *roster;
    struct watched_cpu *cpus; /* by number, up to the rig's limit */
    struct plan plan;
    struct buffer stat_text;
    uint64_t ticks_read_ns;
    struct cpuset unsettled; /* listed as online, but unable to count at the last try */
    uint64_t unsettled_since_ns;
    uint64_t retry_due_ns; /* for cpu_watch_hotplug() on those; UINT64_MAX if there are none */
    bool hotplug;
    bool topology_changed;
};

bool cpu_watch_init(struct cpu_watch *watch, const struct rig *rig, const struct roster *roster);
void cpu_watch_free(struct cpu_watch *watch, struct rig *rig);

/* All of these add what they read to the counters' places. */
void cpu_watch_prune(struct cpu_watch *watch, struct rig *rig);
void cpu_watch_apply(struct cpu_watch *watch, struct rig *rig);
/* Before applying in mid-interval. */
void cpu_watch_report_gaps(struct cpu_watch *watch, struct rig *rig);
/* Also notices hotplug that nobody announced, for the next cpu_watch_apply() to follow. */
void cpu_watch_read(struct cpu_watch *watch, struct rig *rig);
void cpu_watch_hotplug(struct cpu_watch *watch, struct rig *rig, const struct cpuset *changed);

/* Says of this interval that the CPU ran for a while without its counters. */
void cpu_watch_mark_uncounted(struct cpu_watch *watch, int cpu);

/* Fails, naming the numbers, if the plan needs more descriptors than there are. */
bool cpu_watch_check_budget(const struct cpu_watch *watch, const struct rig *rig,
                            struct error *err);

enum starvation cpu_watch_check_starvation(struct cpu_watch *watch, struct rig *rig, bool peek);
