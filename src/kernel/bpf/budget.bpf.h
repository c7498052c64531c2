/* Keeps the reading of hardware counters within a share of each CPU's time.
 *
 * A reading's cost is measured, since under a hypervisor it may trap, and is paid for with time.
 * While that is in credit, every switch is read. After that, windows of a few turns alternate with
 * pauses of a random length. A pause still makes a few readings where they are worth most: at the
 * edges of the scope, and around a thread whose turns are long. */
#pragma once

#include "kernel/bpf/tasks.bpf.h"

enum {
    SHORTEST_WINDOW = 8,
    WINDOW_SPREAD = 16,
    FAVOURS = 8, /* of each kind, or a storm at the scope's edge would use up those of long turns */
    LONG_TURN = 8, /* times the price of a reading */
    COST_TIMED_EVERY = 16,
};

static __always_inline bool is_long(const struct trace_budget *budget, __u64 time_ns, __u64 turns)
{
    return time_ns >= LONG_TURN * budget->price_ns * turns;
}

/* Whether to read at a switch in a pause. The scope is on at least one side of it. */
static __always_inline bool budget_favours(struct trace_budget *budget, bool leaves, bool enters,
                                           const struct task_struct *next)
{
    const bool promised = leaves && budget->promised;

    budget->promised = enters && budget->promises &&
                       is_long(budget, next->se.sum_exec_runtime, next->nvcsw + next->nivcsw);
    if (budget->promised)
        budget->promises--;
    else if (leaves != enters && budget->edges)
        budget->edges--;
    else
        return promised;
    return true;
}

static __always_inline void budget_pay(struct trace_budget *budget, __u64 now_ns)
{
    if (budget->paid_until_ns + TRACE_CREDIT_NS < now_ns)
        budget->paid_until_ns = now_ns - TRACE_CREDIT_NS;
    budget->paid_until_ns += budget->price_ns;
    if (now_ns < budget->resume_ns)
        return;
    if (budget->window) {
        budget->window--;
    } else if (budget->paid_until_ns > now_ns) {
        budget->window = SHORTEST_WINDOW + bpf_get_prandom_u32() % WINDOW_SPREAD;
        budget->resume_ns = budget->paid_until_ns + budget->window * budget->price_ns;
        budget->edges = budget->promises = FAVOURS;
        budget->promised = false;
    }
}

static __always_inline bool budget_wants_timing(struct trace_budget *budget)
{
    const __u32 number = budget->readings++;

    return settings.price && (number < COST_TIMED_EVERY || number % COST_TIMED_EVERY == 0);
}

/* It rises only step by step, or a hypervisor that stopped the CPU would start a long pause. */
static __always_inline void budget_learn_cost(struct trace_budget *budget, __u64 took_ns)
{
    const __u64 believable_ns = 3 * budget->cost_ns + 1000;

    budget->cost_ns =
        (3 * budget->cost_ns + (took_ns < believable_ns ? took_ns : believable_ns)) / 4;
    budget->price_ns = budget->cost_ns * settings.price / TRACE_PRICE_UNIT;
}
