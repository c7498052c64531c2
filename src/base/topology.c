#include "countertop/base/topology.h"

#include <stdlib.h>

#include "countertop/base/macros.h"

static int compare_to_place(const void *key, const void *item)
{
    return COMPARE(*(const int *)key, ((const struct cpu_place *)item)->cpu);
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

int32_t topology_socket_of(const struct topology *topology, int cpu)
{
    const struct cpu_place *place = topology_find(topology, cpu);

    return place ? place->socket : PLACE_UNKNOWN;
}

static bool has_cpu_of_socket(const struct topology *topology, const struct cpuset *cpus,
                              int32_t socket)
{
    CPUSET_FOR_EACH (cpu, cpus)
        if (topology_socket_of(topology, cpu) == socket)
            return true;
    return false;
}

struct cpuset topology_choose_domains(const struct topology *topology, const struct cpuset *mask,
                                      const struct cpuset *within, bool per_package)
{
    struct cpuset chosen = {0};

    CPUSET_FOR_EACH (cpu, mask) {
        const int32_t socket = topology_socket_of(topology, cpu);

        if ((!within || has_cpu_of_socket(topology, within, socket)) &&
            !(per_package && has_cpu_of_socket(topology, &chosen, socket)))
            cpuset_add(&chosen, cpu);
    }
    return chosen;
}
