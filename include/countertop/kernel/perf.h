/* perf_event_open, thinly wrapped. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What to count: the part of an attr that an event's name decides. */
struct perf_config {
    uint32_t type;
    uint32_t bp_type;
    uint64_t config;
    uint64_t config1; /* also a breakpoint's address */
    uint64_t config2; /* also a breakpoint's length */
    uint64_t config3;
    uint64_t period; /* from period= and freq= terms or a vendor's list; counting ignores both */
    uint64_t frequency;
    uint8_t precise_ip;
    bool precise_max; /* :P, the highest precision that opens */
    bool exclude_user;
    bool exclude_kernel;
    bool exclude_hv;
    bool exclude_idle;
    bool exclude_host;
    bool exclude_guest;
    bool pinned;
    bool exclusive;
    bool system_call; /* a tracepoint that fires with the user's registers */
    bool after_exit;  /* one that may fire when the thread's own counters are gone */

    /* Both may be NULL. They last as long as the resolver, which keeps equal texts at one address.
     */
    const char *probe; /* a kprobe's function, or a path to a uprobe's file */
    const char *filter;
};

/* Counts nothing, and takes the least privilege. */
extern const struct perf_config perf_dummy;

/* cpu-clock or task-clock. */
bool perf_is_clock(const struct perf_config *config);
/* A tracepoint or a probe. */
bool perf_is_trace_event(const struct perf_config *config);
/* Whether the two ask the same of the kernel. */
bool perf_same_event(const struct perf_config *a, const struct perf_config *b);

/* An attr with room for config3, which older headers lack. */
union perf_attr {
    struct perf_event_attr fields;
    uint64_t words[17];
};

/* Where to count: the system call's pid, cpu and group_fd. */
struct perf_target {
    pid_t pid; /* -1 for everything; a cgroup directory's descriptor with `cgroup` */
    int cpu;   /* -1 for every CPU */
    int group_fd;
    bool cgroup;
};

/* Sets the size, and leaves all that `config` does not name zeroed. */
union perf_attr perf_attr_from(const struct perf_config *config);
/* Changes only what `config` names. */
void perf_attr_update(union perf_attr *attr, const struct perf_config *config);

/* A descriptor that closes on exec, or a negative errno. */
int perf_open(const union perf_attr *attr, struct perf_target target);
