/* A kernel that does as a test says: for failures, and for hardware that is not at hand.
 * It models groups, multiplexing, pinned users, core types, uncore boxes, hotplug and the tracer.
 * There is one at a time, for one thread. */
#pragma once

#include "countertop/event/selection.h"
#include "countertop/kernel/kernel.h"

/* An attr's type. An event's config is how often it happens in a microsecond of thread 1. */
enum script_pmu {
    SCRIPT_SOFTWARE = PERF_TYPE_TRACEPOINT,
    SCRIPT_CORE = 100, /* with two core types, the first half of the CPUs */
    SCRIPT_LITTLE,
    SCRIPT_BOX, /* one a socket; SCRIPT_BOX + 1 is a second */
};

/* As Intel's topdown fractions: refused on the big cores unless SCRIPT_SLOTS leads. */
enum {
    SCRIPT_SLOTS = 1000,
    SCRIPT_FRACTION
};
/* The little cores lack this one. */
enum {
    SCRIPT_BIG_ONLY = 2000
};

struct script_machine {
    int cpus;
    int cpus_per_socket; /* 0 for all */
    size_t counters;     /* of each PMU */
    size_t pinned;       /* held by someone else, which opening does not reveal */
    bool nmi_watchdog;
    bool two_core_types;
    bool boxes_take_any_group; /* as some uncore drivers do, though it can never run */
    uint64_t descriptor_limit; /* 0 for plenty */
};

extern const struct kernel scripted_kernel;

void script_boot(struct script_machine machine);
void script_halt(void);

/* Runs a thread, or with tid 0 the idle one, on an online CPU. The clock does not move. */
void script_run(int cpu, int32_t tid, uint64_t microseconds);
void script_exit(int cpu, int32_t tid);
/* Adds to the running time that /proc gives for every thread, and to no counter. */
void script_report_busy(uint64_t microseconds);
void script_pass(uint64_t microseconds);
/* How often an event happens meanwhile. Threads differ. */
uint64_t script_truth(uint64_t config, int32_t tid, uint64_t microseconds);

void script_set_online(int cpu, bool online);
/* Puts an offline CPU on the online list, which a real one joins before it can count. */
void script_begin_arrival(int cpu);
bool script_is_online(int cpu);
/* Changes how many counters someone else holds. */
void script_pin(size_t count);
/* The tracer will report that the kernel has skipped it. */
void script_skip_a_fork(void);
/* The tracer's last entry ended a wait for a CPU, the thread's first. */
void script_report_wait(uint64_t microseconds);
/* Entries past this many in a round find no room. */
void script_limit_entries(size_t count);

enum script_fault {
    FAULT_ERROR, /* any call */
    FAULT_EMPTY, /* these spoil a read, and are an error for other calls */
    FAULT_SHORT,
    FAULT_WRONG_ID,
    FAULT_BACKWARDS, /* the counter really falls */
    FAULT_KIND_COUNT,
};

/* Lets so many calls succeed and spoils the next; -1 for none. */
void script_fail_after(long calls, enum script_fault fault);
bool script_failed(void);
/* Makes enabling and disabling fail on one CPU; -1 for none. */
void script_refuse_control(int cpu);

size_t script_open_count(void);
/* Of one PMU on one CPU: the events that are counting or waiting to, and the groups they form. */
size_t script_enabled_count(int cpu, uint32_t type);
size_t script_group_count(int cpu, uint32_t type);
bool script_same_group(int cpu, uint64_t config, uint64_t other_config);

/* Appends an event, with an encoding for each core type or box. Valid until the next is added. */
struct event_spec *script_add_event(struct selection *selection, const char *name,
                                    enum script_pmu pmu, uint64_t config);
/* Appends the metric "A / B". */
void script_add_ratio(struct selection *selection, const char *name, const char *a, const char *b);
