#include "sampler/perf/core_type_readings.h"

void core_type_readings_add(struct core_type_readings *readings, const struct pmu_unit *pmu,
                            uint32_t slot, struct reading change)
{
    struct core_type_reading *type = readings->types;

    while (type < readings->types + readings->count && type->pmu != pmu)
        type++;
    if (pmu->role != PMU_CORE || pmu->everywhere || type == readings->types + MAX_CORE_TYPES)
        return;
    if (type == readings->types + readings->count)
        readings->types[readings->count++] = (struct core_type_reading){.pmu = pmu};
    type->slots[slot].value += change.value;
    type->slots[slot].enabled_ns += change.enabled_ns;
    type->slots[slot].running_ns += change.running_ns;
}

/* As its events' running times and the plan suggest. */
static double likely_time(const struct core_type_reading *type)
{
    double running_ns = 0;
    size_t events = 0;

    for (size_t slot = 0; slot < MAX_SPLIT_EVENTS; slot++) {
        running_ns += (double)type->slots[slot].running_ns;
        events += type->slots[slot].enabled_ns != 0;
    }
    return events ? running_ns / (double)events / type->pmu->coverage : 0;
}

void core_type_readings_weigh(const struct core_type_readings *readings, uint32_t slot,
                              struct reading *whole)
{
    /* The time on a type whose events take no turns is known, and the others share the rest. */
    struct {
        double time_ns;
        double count;
    } known = {0}, likely = {0};
    size_t types = 0;

    for (size_t i = 0; i < readings->count; i++) {
        const struct core_type_reading *type = &readings->types[i];
        const struct reading *part = &type->slots[slot];
        const double time_ns = likely_time(type);
        typeof(known) *sum = type->pmu->coverage < 1 ? &likely : &known;

        if (!part->running_ns)
            continue;
        types++;
        sum->time_ns += time_ns;
        sum->count += time_ns * (double)part->value / (double)part->running_ns;
    }

    const double rest_ns = MAX((double)whole->enabled_ns - known.time_ns, 0);
    const double estimate =
        known.count + (likely.time_ns > 0 ? likely.count * rest_ns / likely.time_ns : 0);

    if (types > 1 && likely.time_ns > 0 && whole->value && estimate > 0)
        whole->running_ns =
            MIN((uint64_t)((double)whole->enabled_ns * (double)whole->value / estimate) + 1,
                whole->enabled_ns - 1);
}

static bool has_all_types(const struct core_type_readings *readings, const struct cpuset *cpus)
{
    CPUSET_FOR_EACH (cpu, cpus) {
        bool covered = false;

        for (size_t i = 0; i < readings->count; i++)
            covered |= pmu_unit_covers(readings->types[i].pmu, cpu);
        if (!covered)
            return false;
    }
    return true;
}

bool core_type_readings_time(const struct core_type_readings *readings, const struct cpuset *cpus,
                             uint32_t slot, uint64_t *time_ns)
{
    double own_ns = 0;
    double all_ns = 0;

    for (size_t i = 0; i < readings->count; i++) {
        const double likely_ns = likely_time(&readings->types[i]);

        all_ns += likely_ns;
        own_ns += readings->types[i].slots[slot].enabled_ns ? likely_ns : 0;
    }
    if (all_ns <= 0 || !has_all_types(readings, cpus))
        return false;
    *time_ns = (uint64_t)((double)*time_ns * (own_ns / all_ns));
    return true;
}
