/* Charges per-CPU counters to threads at each context switch, in the kernel.
 * Work goes on in rounds, and collecting one starts the next. One thread uses a tracer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/cpuset.h"
#include "countertop/base/error.h"
#include "countertop/kernel/scope.h"
#include "countertop/kernel/trace_process.h"

struct tracer;

/* Receives the sum of every CPU in the scope, and then every entry. */
struct trace_sink {
    void (*cpu)(void *context, int cpu, const struct trace_sum *sum);
    void (*entry)(void *context, const struct trace_entry *entry, uint32_t width);
    void *context;
};

struct tracer_ops {
    /* Puts a counter in a slot that is not armed, or takes it out if `fd` is negative. */
    int (*attach)(struct tracer *tracer, int cpu, uint32_t slot, int fd, enum trace_slot_kind kind);

    /* Charges what is due, and from then on reads these slots. A newly armed counter is read from
     * zero. Like attach(), returns 0 or a negative errno. */
    int (*arm)(struct tracer *tracer, int cpu, uint32_t slots);

    /* Returns how full the round was, from 0 to over 1. The next has room for `width` slots. */
    double (*collect)(struct tracer *tracer, const struct cpuset *online, uint32_t width,
                      const struct trace_sink *sink);

    /* Makes the scope the cgroup that is now at its path. */
    bool (*follow_cgroup)(struct tracer *tracer, const struct scope *scope, struct error *err);

    /* Visits the forks and execs since the last call; the first starts them. Returns how full their
     * ring was, and 1 if some were lost. */
    double (*processes)(struct tracer *tracer, bool arguments, process_visitor *visit,
                        void *context);

    /* False if the kernel has skipped a fork, exec or exit since the last call. Those of the
     * scope's processes that can still be found are then members again. */
    bool (*check_members)(struct tracer *tracer, const struct scope *scope);

    /* What is newly wanted of `enum trace_timing` is sound from the next collection on. It also
     * reads the run queues' clock, which drifts from ours, so call it once a round. */
    void (*set_timing)(struct tracer *tracer, uint32_t timing);
    /* Hands the sink a bare entry for every thread of the scope: its ids and its standing. */
    bool (*take_census)(struct tracer *tracer, const struct trace_sink *sink, struct error *err);
    /* Gives the thread an entry in this round, if it is still there and waits. */
    void (*look_for)(struct tracer *tracer, uint64_t task, uint64_t start_ns);

    void (*close)(struct tracer *tracer);
};

struct tracer {
    const struct tracer_ops *ops;
    const struct bpf_load *load; /* for other programs that share its scope */
    const char *values_only;     /* why its readings lack the counters' own times; or NULL */
    uint64_t call_ns;            /* added to each switch, besides what the program times */
    bool in_pid_namespace;       /* threads outside it get no entries */
    bool keeps_times;            /* or the three operations for timing are not to be used */
    const struct trace_removals *removals; /* the program goes on writing these */
};

/* Loads the BPF program. Its first round has room for all slots. Nothing outlives our descriptors.
 * `budget` is the percentage of a CPU that reading hardware counters may take, or 0 for any. */
struct tracer *bpf_tracer_open(const struct scope *scope, double budget, struct error *err);
