/* Where a CPU sits in the machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/cpuset.h"

enum {
    PLACE_UNKNOWN = -1
};

struct cpu_place {
    int32_t cpu;
    int32_t core;     /* the lowest CPU of its core, so unique in the machine */
    int32_t socket;   /* the kernel's package id */
    int32_t node;     /* NUMA node */
    const char *type; /* "P", "E", "cortex-a53"...; "" where all cores are alike */
};

/* The CPUs that are present, online or not, in ascending order. */
struct topology {
    struct cpu_place *cpus;
    size_t count;
};

/* NULL if there is no such CPU. */
const struct cpu_place *topology_find(const struct topology *topology, int cpu);
/* PLACE_UNKNOWN likewise. */
int32_t topology_socket_of(const struct topology *topology, int cpu);

/* A shared PMU's mask has one CPU for each domain. Of those, the ones in a socket that `within` has
 * a part of, or all if it is NULL; and with `per_package`, only the first of each socket. */
struct cpuset topology_choose_domains(const struct topology *topology, const struct cpuset *mask,
                                      const struct cpuset *within, bool per_package);
