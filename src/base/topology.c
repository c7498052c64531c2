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
    return bsearch(&cpu, topology->cpus, topology->count, sizeof *topology->cpus, compare_to_place);
}
