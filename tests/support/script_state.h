/* What the parts of the scripted kernel share. */
#pragma once

#include "countertop/frame/count.h"
#include "support/scripted_kernel.h"

enum {
    SCRIPT_MOST_CPUS = 1024,
    SCRIPT_EVENTS_PER_CPU = 512,
    SCRIPT_MOST_EVENTS = 1 << 16
};

struct script_event {
    bool open;
    bool enabled;
    bool pinned;
    bool dead; /* its CPU went offline */
    uint32_t type;
    uint64_t config;
    uint64_t id;
    pid_t pid;
    int cpu;
    int leader; /* itself, if it leads */
    struct reading reading;
};

void script_boot_counters(struct script_machine machine);
/* For a CPU that has gone offline: its boxes' events move on, and the others die. */
void script_clear_cpu(int cpu);
/* The counters' part of `struct kernel`. */
int script_open(const union perf_attr *attr, struct perf_target target);
int script_identify(int fd, uint64_t *id);
int script_set_enabled(int fd, bool enabled);
ssize_t script_read(int fd, uint64_t *words, size_t size);
void script_close(int fd);
/* NULL if that descriptor is closed. */
const struct script_event *script_event(int fd);

/* From SCRIPT_CORE on. */
enum {
    SCRIPT_HARDWARE_PMUS = 4
};
extern const char *const script_pmu_names[SCRIPT_HARDWARE_PMUS];
struct cpuset script_cpus_of(uint32_t type);
bool script_covers(uint32_t type, int cpu);
/* The CPU that stands for this one's socket, or -1. */
int script_box_cpu(int cpu);
bool script_has_two_core_types(void);

/* Counts a call, and says whether it is the one to fail. */
bool script_call_fails(void);
enum script_fault script_fault_kind(void);

struct tracer *script_open_tracer(const struct scope *scope, double budget, struct error *err);
void script_trace_switch(int cpu, int32_t tid, uint64_t busy_ns, bool exited);
