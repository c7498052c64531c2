/* All that was counted since the last frame. Providers fill it in, and the publisher reads it. */
#pragma once

#include "sampler/activity.h"
#include "sampler/plan/slots.h"

enum count_rows {
    ROWS_NONE = 0,
    ROWS_CPUS = 1, /* or sockets */
    ROWS_THREADS = 2,
    ROWS_SCOPE = 4,
};

struct place_count {
    struct count count;
    bool spoilt; /* a part ran too briefly for the event's liking */
};

/* One counter that was enabled when the interval began. */
struct counter_counts {
    enum count_rows rows;
    bool needs_opening;         /* on each CPU, so one that has just come runs without it */
    struct count whole;         /* if a provider knows better than the sum of the rows */
    struct place_count *places; /* by CPU; for a shared event, by the first CPU of each socket */
};

struct cpu_counts {
    struct count busy;
    bool was_online; /* at some time */
};

struct interval_syscalls {
    enum quality quality;
    struct syscall_sum all;
    struct syscall_sum unattributed; /* the rest is with the threads */
};

struct interval_limit {
    struct cpu_limit limit;
    uint64_t *total_ns; /* the provider's, which a reset may zero */
};

struct interval {
    struct arena arena;
    struct hashmap counters;
    struct slots slots; /* of those counters */
    struct cpu_counts *cpus;
    size_t cpu_count;
    struct activity threads;
    VECTOR(struct interval_limit) limits;
    VECTOR(struct holdup) holdups;
    struct interval_syscalls syscalls;

    struct count whole_busy;  /* likewise, of the scope */
    bool threads_missing;     /* so the sum of the threads is too low */
    bool threads_born;        /* somewhere, so it may be */
    bool turns_lost;          /* they found no room, and could be any thread's */
    bool counters_shaken_off; /* by a thread of the scope, and so by all that it starts */
    bool scope_in_doubt;      /* for a while it was not known what belongs to it */
    bool scope_remade;
    bool exits_missed;
    bool hotplug;
    bool topology_changed;

    uint64_t read_ns; /* when the providers were last set to read; their readings are no earlier */
    uint64_t length_ns;
    struct self_cost self;
};

/* Call interval_free() on a zeroed one, or after these. Both are false when memory runs out. */
bool interval_begin(struct interval *interval, const struct hardware *hardware, uint32_t width);
bool interval_add(struct interval *interval, const struct counter *counter, int32_t slot,
                  struct counter_counts counts);
void interval_free(struct interval *interval);

/* Both copy the texts, drop what a frame has no room for, and are false when memory runs out. */
bool interval_add_limit(struct interval *interval, const struct cpu_limit *limit,
                        uint64_t *total_ns);
bool interval_add_holdup(struct interval *interval, const struct holdup *holdup);

/* NULL if the counter was not enabled. */
struct counter_counts *interval_counts(const struct interval *interval,
                                       const struct counter *counter);

/* Says that the CPU ran for a while without its perf events. Returns their slots. */
uint32_t interval_mark_uncounted(struct interval *interval, int cpu);
