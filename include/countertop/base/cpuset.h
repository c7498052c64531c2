/* A set of CPUs, by the kernel's numbers. A zeroed set is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/base/limits.h"

struct cpuset {
    uint64_t words[MAX_CPUS / 64];
};

/* A number outside 0..MAX_CPUS-1 is never a member. */
void cpuset_add(struct cpuset *set, int cpu);
void cpuset_remove(struct cpuset *set, int cpu);
bool cpuset_has(const struct cpuset *set, int cpu);

size_t cpuset_count(const struct cpuset *set);
bool cpuset_equal(const struct cpuset *a, const struct cpuset *b);
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);
void cpuset_unite(struct cpuset *set, const struct cpuset *other);

/* The lowest member above `after`, or -1. */
int cpuset_next(const struct cpuset *set, int after);
#define CPUSET_FOR_EACH(cpu, set)                                                                  \
    for (int(cpu) = cpuset_next(set, -1); (cpu) >= 0; (cpu) = cpuset_next(set, cpu))

/* Reads a list such as "0-3,8". Blank text is the empty set, as in sysfs. */
bool cpuset_parse(const char *text, struct cpuset *out, struct error *err);
void cpuset_format(const struct cpuset *set, struct buffer *out);
