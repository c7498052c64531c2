/* Makes counts of what the BPF program read from the counters that were lent to it. */
#pragma once

#include "sampler/providers/provider.h"

/* A zeroed one is ready. */
struct bpf_readings {
    const struct provider_setup *with;
    uint32_t slots; /* that hold a perf event in this round */
    struct counter_counts *counts[TRACE_SLOTS];
    VECTOR(struct unread_time) unread; /* by rising CPU */
};

/* A round's sums come first, and then its entries. */
void bpf_readings_take_cpu(struct bpf_readings *readings, int cpu, const struct trace_sum *sum);
void bpf_readings_take_entry(struct bpf_readings *readings, const struct trace_entry *entry,
                             uint32_t width, struct share *share);
void bpf_readings_end_round(struct bpf_readings *readings);
void bpf_readings_end_interval(const struct bpf_readings *readings);
