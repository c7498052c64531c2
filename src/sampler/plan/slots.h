/* Which counters are split by thread, and in which column of a thread's readings. */
#pragma once

#include "countertop/base/limits.h"
#include "sampler/counter.h"

/* Zeroed, all are free. */
struct slots {
    const struct counter *owners[MAX_SPLIT_EVENTS];
    uint64_t given_at[MAX_SPLIT_EVENTS];
    uint64_t clock;
};

/* `mask` is evaluated once. */
#define FOR_EACH_SLOT(slot, mask)                                                                  \
    for (uint32_t slots_left = (mask), slot;                                                       \
         slots_left && (slot = (uint32_t)__builtin_ctz(slots_left), true);                         \
         slots_left &= slots_left - 1)

/* NOT_SPLIT if it has none. With NULL, the first free one. */
int32_t slots_find(const struct slots *slots, const struct counter *counter);
/* The same as a mask. */
uint32_t slots_bit(const struct slots *slots, const struct counter *counter);
/* Above every slot in use. */
uint32_t slots_width(const struct slots *slots);

/* Gives the counter a slot, if it has none and one is free. */
void slots_give(struct slots *slots, const struct counter *counter);
/* Frees the slots of those that are not listed. */
void slots_keep(struct slots *slots, const counter_list *counters);
/* Frees the slot that was given longest ago, unless its owner is listed. */
void slots_free_oldest(struct slots *slots, const counter_list *spared);
