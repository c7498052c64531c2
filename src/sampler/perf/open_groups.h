/* A plan's groups, as they are open on one CPU or one thread. */
#pragma once

#include <stdbool.h>

#include "sampler/perf/group.h"
#include "sampler/perf/plan.h"
#include "sampler/plan/slots.h"

enum groups_kind {
    GROUPS_ON_CPU,
    GROUPS_ON_DOMAIN, /* the shared PMUs that one CPU stands for */
    GROUPS_ON_THREAD,
};

/* The slots that the BPF program reads on one CPU. */
struct traced_cpu {
    struct tracer *tracer;
    const struct slots *slots;
    uint32_t armed;
    uint32_t active;                   /* those that were armed at some time in this round */
    uint32_t hardware;                 /* those of TRACE_HARDWARE, now or when last armed */
    uint32_t troubled;                 /* those that missed some of this round */
    struct reading times[TRACE_SLOTS]; /* as their groups tell them, in this interval */
};

/* Ready once the first three are set in a zeroed one. */
struct open_groups {
    enum groups_kind kind;
    struct group_setup setup;
    struct traced_cpu *traced; /* or NULL */
    VECTOR(struct group) groups;
    pmu_event_list gaps;   /* planned here, but not open */
    uint64_t plan_version; /* 0 if it needs applying again */
    uint64_t read_ns;
    bool lost; /* a group has shown that the CPU was or is offline */
};

/* Each call passes on what it reads, so closing a counter loses nothing. An event in a gap comes as
 * a member with no descriptor and no value. */

/* Closes what the plan lacks, and opens what it has. Members that stay run on undisturbed. */
void open_groups_apply(struct open_groups *open, const struct plan *plan,
                       const struct reading_sink *sink);

/* Only closes. */
void open_groups_prune(struct open_groups *open, const struct plan *plan,
                       const struct reading_sink *sink);

/* False if the CPU has been offline, in which case all is closed. Other bad groups are closed one
 * by one, for the next open_groups_apply() to reopen. */
bool open_groups_read(struct open_groups *open, const struct reading_sink *sink);

/* Part of open_groups_read(). Also due before applying in mid-interval, which may fill the gaps. */
void open_groups_report_gaps(struct open_groups *open, const struct reading_sink *sink);

/* Without reading. They can be applied again. */
void open_groups_close(struct open_groups *open);
