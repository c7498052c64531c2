/* Reads a CPU's counters at the end of a turn, and adds their change to a sum and an entry. */
#pragma once

#include "kernel/bpf/budget.bpf.h"
#include "kernel/bpf/entries.bpf.h"

enum {
    MAX_ERRNO = 4095,
    STORM_TURNS = 32,
    STORM_TURN_NS = 100000,
    DOMINANCE = 32, /* a turn so many times as long as the rest of its gap takes all of it */
};

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

volatile __u8 slot_of_hash[TRACE_SLOTS] = {0,  1,  28, 2,  29, 14, 24, 3,  30, 22, 20,
                                           15, 25, 17, 4,  8,  31, 27, 13, 23, 21, 19,
                                           16, 7,  26, 12, 18, 6,  11, 5,  10, 9};

/* Who gets a change. */
enum recipient {
    TO_NOBODY,
    TO_SUM,
    TO_SUM_AND_ENTRY, /* at the CPU's `position` */
};

/* A turn, or the part of one up to a request. */
struct turn_end {
    struct trace_cpu *state;
    struct trace_sum *sum;
    struct trace_entry *entry;      /* NULL outside the scope, or if there was no room */
    const struct task_struct *next; /* NULL in mid-turn */
    __u32 cpu;
    bool in_scope;
    bool skipped; /* it began without a reading */
    __u64 now_ns;
    __u64 spent_ns;
};

static __always_inline __u64 read_value(__u32 cpu, __u32 slot)
{
    return bpf_perf_event_read(&counters, cpu * TRACE_SLOTS + slot);
}

static __always_inline bool is_value(__u64 result)
{
    return result < (__u64)-MAX_ERRNO;
}

/* BPF has no instruction for this. Each power of two moves other bits of a de Bruijn sequence to
 * the top. */
static __always_inline __u32 lowest_slot(__u32 slots)
{
    return slot_of_hash[(slots & -slots) * 0x077cb531U >> 27] % TRACE_SLOTS;
}

static __always_inline bool read_slot(__u32 cpu, __u32 slot, __u64 now_ns,
                                      struct trace_reading *out)
{
    if (!settings.values_only)
        return bpf_perf_event_read_value(&counters, cpu * TRACE_SLOTS + slot, (void *)out,
                                         sizeof *out) == 0;
    *out = (struct trace_reading){read_value(cpu, slot), now_ns, now_ns};
    return is_value(out->value);
}

/* False if the slot has no change to give this time. */
static __always_inline bool is_sound(struct trace_cpu *state, struct trace_sum *sum, __u32 slot,
                                     bool was_read, __u64 changes)
{
    const __u32 bit = 1U << slot;

    if (was_read && !(state->stale & bit) && (__s64)changes >= 0)
        return true;
    state->stale = was_read ? state->stale & ~bit : state->stale | bit;
    sum->failed |= bit;
    return false;
}

static __always_inline struct trace_entry *entry_for(const struct trace_cpu *state, __u32 recipient)
{
    return recipient == TO_SUM_AND_ENTRY ? entry_at(state->round, state->position) : NULL;
}

__noinline int charge_software(__u32 cpu, __u32 slot, __u64 value, __u32 recipient)
{
    struct trace_cpu *state = element(&cpus, cpu);

    if (!state)
        return 0;
    slot %= TRACE_SLOTS; /* for the verifier */

    struct trace_sum *sum = &state->sums[state->round % 2];
    struct trace_entry *entry = entry_for(state, recipient);
    const __u64 change = value - state->baselines[slot].value;

    state->baselines[slot].value = is_value(value) ? value : 0;
    if (!is_sound(state, sum, slot, is_value(value), change) || recipient == TO_NOBODY)
        return 0;
    sum->readings[slot].value += change;
    if (entry)
        entry->readings[slot].value += change;
    return 0;
}

/* In a short turn, most have not moved. */
static __always_inline void read_lowest_software(const struct trace_cpu *state, __u32 cpu,
                                                 __u32 slots, __u32 recipient)
{
    const __u32 slot = lowest_slot(slots);
    const __u64 value = read_value(cpu, slot);

    if (value != state->baselines[slot].value || state->stale)
        charge_software(cpu, slot, value, recipient);
}

__noinline int read_software(__u32 cpu, __u32 slots, __u32 recipient)
{
    const struct trace_cpu *state = element(&cpus, cpu);

    for (__u32 left = TRACE_SLOTS; state && slots && left; left--, slots &= slots - 1)
        read_lowest_software(state, cpu, slots, recipient);
    return 0;
}

static __always_inline void add_reading(struct trace_reading *sum, const struct trace_reading *part)
{
    sum->value += part->value;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
}

__noinline int charge_hardware(__u32 cpu, __u32 slot, __u32 recipient)
{
    struct trace_cpu *state = element(&cpus, cpu);
    struct trace_reading now;

    if (!state)
        return 0;
    slot %= TRACE_SLOTS; /* for the verifier */

    struct trace_sum *sum = &state->sums[state->round % 2];
    struct trace_reading *baseline = &state->baselines[slot];
    const bool was_read = read_slot(cpu, slot, state->last_ns, &now);
    const struct trace_reading change = {now.value - baseline->value,
                                         now.enabled_ns - baseline->enabled_ns,
                                         now.running_ns - baseline->running_ns};

    *baseline = now;
    if (!is_sound(state, sum, slot, was_read,
                  change.value | change.enabled_ns | change.running_ns) ||
        recipient == TO_NOBODY)
        return 0;

    struct trace_entry *entry = entry_for(state, recipient);
    add_reading(&sum->readings[slot], &change);
    if (entry)
        add_reading(&entry->readings[slot], &change);
    return 0;
}

__noinline int read_hardware(__u32 cpu, __u32 slots, __u32 recipient)
{
    struct trace_cpu *state = element(&cpus, cpu);

    if (!state)
        return 0;

    const __u64 began_ns = budget_wants_timing(&state->budget) ? bpf_ktime_get_ns() : 0;
    for (__u32 left = TRACE_SLOTS; slots && left; left--, slots &= slots - 1)
        charge_hardware(cpu, lowest_slot(slots), recipient);
    if (began_ns)
        budget_learn_cost(&state->budget, bpf_ktime_get_ns() - began_ns);
    return 0;
}

static __always_inline void leave_unread(const struct turn_end *end)
{
    struct trace_gap *gap = &end->state->gap;

    gap->turns++;
    if (end->in_scope)
        gap->inside_ns += end->spent_ns;
    else
        gap->has_outsiders = true;
    if (end->entry)
        end->entry->unread_ns += end->spent_ns;
}

static __always_inline bool dominates_gap(const struct turn_end *end)
{
    const struct trace_gap *gap = &end->state->gap;

    return end->in_scope && is_long(&end->state->budget, end->spent_ns, 1) && gap->turns &&
           end->spent_ns > DOMINANCE * (end->now_ns - end->spent_ns - gap->began_ns);
}

/* A change that spans several turns is no thread's. It is the scope's only if they all were. */
static __always_inline void close_gap(const struct turn_end *end, __u32 slots)
{
    struct trace_cpu *state = end->state;
    struct trace_gap *gap = &state->gap;
    const bool dominates = dominates_gap(end);
    const bool own = !gap->turns || dominates;
    const bool to_sum = end->in_scope && (own || !gap->has_outsiders);

    read_hardware(end->cpu, slots,
                  own && end->entry ? TO_SUM_AND_ENTRY
                  : to_sum          ? TO_SUM
                                    : TO_NOBODY);
    /* The least that marks a count as an estimate. */
    if (end->entry && gap->turns)
        end->entry->unread_ns += dominates ? 1 : end->spent_ns;
    if (to_sum)
        end->sum->unread_ns += gap->has_outsiders;
    else
        end->sum->unread_ns += gap->inside_ns + (end->in_scope ? end->spent_ns : 0);
    *gap = (struct trace_gap){.began_ns = end->now_ns};
}

/* A process joins a scope of names in mid-turn, and nothing tells us beforehand. */
static __always_inline bool may_enter_scope(const struct turn_end *end)
{
    return settings.scope == TRACE_EVERYTHING || settings.names[0][0] ||
           may_be_in_scope(end->next, end->state);
}

static __always_inline void take_software(const struct turn_end *end)
{
    struct trace_cpu *state = end->state;
    const __u32 settled = end->next && !end->skipped ? state->settled : 0;
    const __u32 slots = state->armed & ~(state->hardware | settled);
    const enum recipient recipient = end->skipped || !end->in_scope ? TO_NOBODY
                                     : end->entry                   ? TO_SUM_AND_ENTRY
                                                                    : TO_SUM;

    if (slots & (slots - 1))
        read_software(end->cpu, slots, recipient);
    else if (slots)
        read_lowest_software(state, end->cpu, slots, recipient);
    if (end->next)
        state->settled = has_just_moved(end->next) ? 0 : state->migrations;
}

/* Between two threads outside the scope. A turn that began unreported and unread would be lost, so
 * software events are left out only in a storm, and only while every switch has been reported. */
static __always_inline void pass_outsider(const struct turn_end *end)
{
    struct trace_cpu *state = end->state;

    state->storm = end->spent_ns < STORM_TURN_NS ? state->storm + 1 : 0;
    state->skipped =
        state->storm > STORM_TURNS && !state->misled && !(state->armed & state->probes);
    if (!state->skipped)
        take_software(end);
    leave_unread(end);
}

/* For a turn in the scope or before one, or the part of any turn up to a request. */
static __always_inline void take_readings(const struct turn_end *end)
{
    struct trace_cpu *state = end->state;
    struct trace_budget *budget = &state->budget;

    take_software(end);

    const __u32 hardware = state->armed & state->hardware;
    if (!hardware)
        return;
    if (!end->next || end->now_ns >= budget->resume_ns) {
        budget->promised = true;
    } else if (!budget_favours(budget, end->in_scope, may_enter_scope(end), end->next) &&
               !dominates_gap(end)) {
        leave_unread(end);
        return;
    }
    close_gap(end, hardware);
    if (settings.price && end->next) {
        budget_pay(budget, end->now_ns);
        end->sum->reading_ns += budget->cost_ns;
    }
}

/* The baselines have just been set. */
static __always_inline void begin_readings(struct trace_cpu *state, __u64 now_ns)
{
    state->gap = (struct trace_gap){.began_ns = now_ns};
    state->skipped = state->settled = 0;
    state->budget.promised = true;
}
