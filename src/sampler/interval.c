#include "sampler/interval.h"
#include "countertop/frame/holdup.h"

bool interval_begin(struct interval *interval, const struct hardware *hardware, uint32_t width)
{
    const struct activity threads = interval->threads;

    interval->threads = (struct activity){0}; /* it keeps its memory */
    interval_free(interval);
    *interval = (struct interval){
        .counters = HASHMAP_OF(const struct counter *, struct counter_counts),
        .cpu_count = (size_t)hardware->cpu_limit,
        .threads = threads,
    };
    activity_restart(&interval->threads, width);
    interval->cpus = ARENA_NEW(&interval->arena, struct cpu_counts, interval->cpu_count);
    for (int cpu = 0; interval->cpus && cpu < hardware->cpu_limit; cpu++)
        interval->cpus[cpu].was_online = cpuset_has(&hardware->online, cpu);
    return interval->cpus;
}

bool interval_add(struct interval *interval, const struct counter *counter, int32_t slot,
                  struct counter_counts counts)
{
    counts.places = ARENA_NEW(&interval->arena, struct place_count, interval->cpu_count);

    struct counter_counts *entry =
        counts.places ? hashmap_put(&interval->counters, (const void *)&counter, NULL) : NULL;
    if (!entry)
        return false;
    *entry = counts;
    if (slot != NOT_SPLIT)
        interval->slots.owners[slot] = counter;
    return true;
}

void interval_free(struct interval *interval)
{
    arena_free(&interval->arena);
    hashmap_free(&interval->counters);
    VECTOR_FREE(&interval->limits);
    VECTOR_FREE(&interval->holdups);
    syscall_sum_free(&interval->syscalls.all);
    syscall_sum_free(&interval->syscalls.unattributed);
    activity_free(&interval->threads);
}

bool interval_add_limit(struct interval *interval, const struct cpu_limit *limit,
                        uint64_t *total_ns)
{
    struct interval_limit copy = {*limit, total_ns};

    copy.limit.cgroup = arena_strdup(&interval->arena, limit->cgroup);
    return interval->limits.count == MAX_CPU_LIMITS ||
           (copy.limit.cgroup && VECTOR_PUSH(&interval->limits, copy));
}

bool interval_add_holdup(struct interval *interval, const struct holdup *holdup)
{
    return interval->holdups.count == MAX_HOLDUPS ||
           (VECTOR_PUSH(&interval->holdups, holdup_copy(&interval->arena, holdup)) &&
            !interval->arena.failed);
}

struct counter_counts *interval_counts(const struct interval *interval,
                                       const struct counter *counter)
{
    return hashmap_get(&interval->counters, (const void *)&counter);
}

uint32_t interval_mark_uncounted(struct interval *interval, int cpu)
{
    uint32_t slots = 0;

    for (size_t i = 0; i < interval->counters.count; i++) {
        const struct counter *const *counter = hashmap_key_at(&interval->counters, i);
        const struct counter_counts *counts = hashmap_value_at(&interval->counters, i);

        if (counts->needs_opening && counter_covers(*counter, cpu)) {
            count_mark_partial(&counts->places[cpu].count, 0);
            slots |= slots_bit(&interval->slots, *counter);
        }
    }
    return slots;
}
