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
    bool dead; /* its CPU went offline */
    uint32_t type;
    uint64_t config;
    uint64_t id;
    pid_t pid;
    int cpu;
    int leader; /* itself, if it leads */
    struct reading reading;
};

/* NULL if that descriptor is closed. */
const struct script_event *script_event(int fd);

/* From SCRIPT_CORE on. */
enum {
    SCRIPT_HARDWARE_PMUS = 4
};
extern const char *const script_pmu_names[SCRIPT_HARDWARE_PMUS];
struct cpuset script_cpus_of(uint32_t type);
bool script_has_two_core_types(void);

/* Counts a call, and says whether it is the one to fail. */
bool script_call_fails(void);

struct tracer *script_open_tracer(const struct scope *scope, struct error *err);
void script_trace_switch(int cpu, int32_t tid, uint64_t busy_ns, bool exited);
