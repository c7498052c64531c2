#include "sampler/plan/slots.h"

_Static_assert((int)MAX_SPLIT_EVENTS == (int)TRACE_SLOTS, "each split event needs a slot");

int32_t slots_find(const struct slots *slots, const struct counter *counter)
{
    for (int32_t slot = 0; slot < MAX_SPLIT_EVENTS; slot++)
        if (slots->owners[slot] == counter)
            return slot;
    return NOT_SPLIT;
}

uint32_t slots_bit(const struct slots *slots, const struct counter *counter)
{
    const int32_t slot = slots_find(slots, counter);

    return slot == NOT_SPLIT ? 0 : 1U << slot;
}

uint32_t slots_width(const struct slots *slots)
{
    uint32_t width = MAX_SPLIT_EVENTS;

    while (width && !slots->owners[width - 1])
        width--;
    return width;
}

void slots_give(struct slots *slots, const struct counter *counter)
{
    const int32_t slot = slots_find(slots, NULL);

    if (slot != NOT_SPLIT && slots_find(slots, counter) == NOT_SPLIT) {
        slots->owners[slot] = counter;
        slots->given_at[slot] = ++slots->clock;
    }
}

void slots_keep(struct slots *slots, const counter_list *counters)
{
    for (size_t slot = 0; slot < MAX_SPLIT_EVENTS; slot++)
        if (!counters_have(counters, slots->owners[slot]))
            slots->owners[slot] = NULL;
}

void slots_free_oldest(struct slots *slots, const counter_list *spared)
{
    int32_t oldest = NOT_SPLIT;

    for (int32_t slot = 0; slot < MAX_SPLIT_EVENTS; slot++)
        if (!counters_have(spared, slots->owners[slot]) &&
            (oldest == NOT_SPLIT || slots->given_at[slot] < slots->given_at[oldest]))
            oldest = slot;
    if (oldest != NOT_SPLIT)
        slots->owners[oldest] = NULL;
}
