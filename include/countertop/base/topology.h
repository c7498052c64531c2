/* Where a CPU sits in the machine. */
#pragma once

#include <stddef.h>
#include <stdint.h>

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
