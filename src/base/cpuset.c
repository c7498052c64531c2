#include "countertop/base/cpuset.h"

#include <inttypes.h>
#include <string.h>

#include "countertop/base/number.h"

static bool in_range(int cpu)
{
    return cpu >= 0 && cpu < MAX_CPUS;
}

static uint64_t bit(int cpu)
{
    return UINT64_C(1) << cpu % 64;
}

void cpuset_add(struct cpuset *set, int cpu)
{
    if (in_range(cpu))
        set->words[cpu / 64] |= bit(cpu);
}

void cpuset_remove(struct cpuset *set, int cpu)
{
    if (in_range(cpu))
        set->words[cpu / 64] &= ~bit(cpu);
}

bool cpuset_has(const struct cpuset *set, int cpu)
{
    return in_range(cpu) && set->words[cpu / 64] & bit(cpu);
}

size_t cpuset_count(const struct cpuset *set)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        if (set->words[i])
            count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

bool cpuset_equal(const struct cpuset *a, const struct cpuset *b)
{
    return memcmp(a->words, b->words, sizeof a->words) == 0;
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] &= other->words[i];
}

void cpuset_unite(struct cpuset *set, const struct cpuset *other)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] |= other->words[i];
}

int cpuset_next(const struct cpuset *set, int after)
{
    for (int cpu = after + 1; cpu < MAX_CPUS; cpu = (cpu / 64 + 1) * 64) {
        const uint64_t rest = set->words[cpu / 64] >> cpu % 64;

        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

static const char *skip_space(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

static bool scan_cpu(const char **at, uint64_t *cpu, struct error *err)
{
    *at = skip_space(*at);
    if (!number_scan(at, cpu))
        return **at ? error_usage(err, "'%s' is not a CPU number", *at)
                    : error_usage(err, "a CPU number is missing at the end");
    if (*cpu >= MAX_CPUS)
        return error_usage(err, "CPU %" PRIu64 " is past the limit of %d CPUs", *cpu, MAX_CPUS);
    *at = skip_space(*at);
    return true;
}

static bool scan_range(const char **at, struct cpuset *set, struct error *err)
{
    uint64_t first;

    if (!scan_cpu(at, &first, err))
        return false;

    uint64_t last = first;
    if (**at == '-') {
        ++*at;
        if (!scan_cpu(at, &last, err))
            return false;
    }
    if (last < first)
        return error_usage(err, "the range %" PRIu64 "-%" PRIu64 " runs backwards", first, last);
    for (uint64_t cpu = first; cpu <= last; cpu++)
        cpuset_add(set, (int)cpu);
    return true;
}

bool cpuset_parse(const char *text, struct cpuset *out, struct error *err)
{
    const char *at = skip_space(text);

    *out = (struct cpuset){0};
    if (!*at)
        return true;
    while (scan_range(&at, out, err)) {
        if (!*at)
            return true;
        if (*at != ',')
            return error_usage(err, "expected a comma before '%s'", at);
        at++;
    }
    return false;
}

void cpuset_format(const struct cpuset *set, struct buffer *out)
{
    const char *separator = "";

    for (int first = cpuset_next(set, -1); first >= 0; separator = ",") {
        int last = first;

        while (cpuset_has(set, last + 1))
            last++;
        buffer_printf(out, "%s%d", separator, first);
        if (last > first)
            buffer_printf(out, "-%d", last);
        first = cpuset_next(set, last);
    }
}
