/* The part of the `bpf` provider that turns the scheduler's accounts into counts. */
#pragma once

#include "sampler/providers/provider.h"

struct bpf_times {
    const struct provider_setup *with;
    uint32_t timing;
    bool lost_entries; /* at some time, so a baseline may be out of date */
    struct hashmap baselines;
    size_t audited;
    VECTOR(struct waiter) waiters;    /* when the last round ended */
    VECTOR(struct thread_key) exited; /* in the last round */

    /* This round. */
    uint32_t round;
    uint32_t slots[FIGURE_COUNT];
    uint32_t all_slots;
    uint64_t began_ns;
    uint64_t end_ns;
    VECTOR(struct sighting) sightings;
    struct cpu_times *cpus;
};

/* False when memory runs out. Close it whatever the result. */
bool bpf_times_open(struct bpf_times *times, const struct provider_setup *with);
void bpf_times_close(struct bpf_times *times);

/* Has the program time what the counters need. */
void bpf_times_choose(struct bpf_times *times);
/* Keeps up with the run queues' clock. The kernel often takes this chance to preempt us, so it must
 * not come between the time of a reading and the reading. */
void bpf_times_set_clock(const struct bpf_times *times);

/* Around each collection, in this order. `fullness` is the collection's result. */
void bpf_times_prepare(struct bpf_times *times);
void bpf_times_take_cpu(struct bpf_times *times, int cpu, const struct trace_sum *sum);
void bpf_times_take_entry(struct bpf_times *times, const struct trace_entry *entry,
                          struct share *share);
void bpf_times_finish(struct bpf_times *times, double fullness);
