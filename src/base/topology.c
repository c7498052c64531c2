#include "countertop/base/topology.h"

#include <stdlib.h>

static int compare_to_place(const void *key, const void *item)
{
    const int cpu = *(const int *)key;
    const struct cpu_place *place = item;

    return (cpu > place->cpu) - (cpu < place->cpu);
}

const struct cpu_place *topology_find(const struct topology *topology, int cpu)
{
    if (!topology->count)
        return NULL;
    /* Most machines have no gaps in their numbers. */
    if ((size_t)cpu < topology->count && topology->cpus[cpu].cpu == cpu)
        return &topology->cpus[cpu];
    return bsearch(&cpu, topology->cpus, topology->count, sizeof *topology->cpus, compare_to_place);
}
