/* A thread works at another rate on each core type, and its events take turns differently there. So
 * each type's count is scaled up to the thread's time on that type, which the kernel does not tell.
 */
#pragma once

#include "countertop/frame/frame.h"
#include "sampler/hardware.h"

enum {
    MAX_CORE_TYPES = 4
};

/* Of one thread in one interval. It is empty if `count` is 0. */
struct core_type_readings {
    size_t count;
    struct core_type_reading {
        const struct pmu_unit *pmu;
        struct reading slots[MAX_SPLIT_EVENTS];
    } types[MAX_CORE_TYPES];
};

void core_type_readings_add(struct core_type_readings *readings, const struct pmu_unit *pmu,
                            uint32_t slot, struct reading change);

/* `whole` is the slot's sum, enabled for all of the thread's time. Sets its running time so that it
 * scales to the sum of the types' estimates. */
void core_type_readings_weigh(const struct core_type_readings *readings, uint32_t slot,
                              struct reading *whole);

/* Cuts the thread's time, which it spent on `cpus`, down to that on the types that count the slot.
 * False if some type has no events to tell of it. */
bool core_type_readings_time(const struct core_type_readings *readings, const struct cpuset *cpus,
                             uint32_t slot, uint64_t *time_ns);
