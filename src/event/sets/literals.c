/* The #literals of perf's formulas: facts about this machine. */
#include <math.h>
#include <strings.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "countertop/kernel/machine.h"
#include "countertop/kernel/sysfs.h"
#include "event/sets/builder.h"

/* Each of these gives NAN if it cannot tell. */
typedef double fact_reader(void);

static double count_cpus(bool (*read)(struct cpuset *, struct error *))
{
    struct cpuset cpus;

    return read(&cpus, IGNORE_ERROR) ? (double)cpuset_count(&cpus) : NAN;
}

static double present_cpus(void)
{
    return count_cpus(machine_present_cpus);
}

static double online_cpus(void)
{
    return count_cpus(machine_online_cpus);
}

/* How many different values the online CPUs have in a file of their topology, counting each
 * package's apart. A file that is missing has one value. */
static double count_places(const char *file)
{
    AUTO(hashmap_free) struct hashmap seen = HASHMAP_OF(int64_t[2], bool);
    struct cpuset online;
    bool counted = machine_online_cpus(&online, IGNORE_ERROR);

    for (int cpu = -1; counted && (cpu = cpuset_next(&online, cpu)) >= 0;) {
        int64_t place[2] = {0};
        struct cpuset sharing;

        sysfs_read_number(&place[0], SYSFS_CPUS "/cpu%d/topology/physical_package_id", cpu);
        if (sysfs_read_cpus(&sharing, SYSFS_CPUS "/cpu%d/topology/%s", cpu, file))
            place[1] = cpuset_next(&sharing, -1);
        counted = hashmap_put(&seen, place, NULL);
    }

    return counted ? (double)seen.count : NAN;
}

static double packages(void)
{
    return count_places("package_cpus_list");
}

static double dies(void)
{
    return count_places("die_cpus_list");
}

static double cores(void)
{
    return count_places("thread_siblings_list");
}

static double smt_on(void)
{
    int64_t active;

    return sysfs_read_number(&active, SYSFS_CPUS "/smt/active") ? active != 0
                                                                : cores() < online_cpus();
}

/* A formula must hold for a single CPU's row, which is a whole core only without SMT. */
static double core_wide(void)
{
    return smt_on() == 0;
}

static double has_pmem(void)
{
    return sysfs_exists("sys/firmware/acpi/tables/NFIT");
}

/* Arm's pipeline width. */
static double slots(void)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct name_list pmus = sysfs_list(&arena, SYSFS_PMUS);
    int64_t count = 0;

    for (size_t i = 0; i < pmus.count && count <= 0; i++)
        sysfs_read_number(&count, SYSFS_PMUS "/%s/caps/slots", pmus.names[i]);
    return count > 0 ? (double)count : NAN;
}

static double core_types(void)
{
    AUTO(pmu_table_free) struct pmu_table pmus = {0};
    const double count = (double)pmu_count(&pmus, "cpu");

    return pmu_table_failure(&pmus) ? NAN : count;
}

/* A guest's PMU may describe precise events, and yet say that it has none. */
static double precise_events(void)
{
    int64_t precision = 1;

    if (!sysfs_read_number(&precision, SYSFS_PMUS "/cpu/caps/max_precise"))
        sysfs_read_number(&precision, SYSFS_PMUS "/cpu_core/caps/max_precise");
    return precision != 0;
}

static double tsc_frequency(void)
{
#if defined(__x86_64__) || defined(__i386__)
    const unsigned tsc_leaf = 0x15;
    unsigned divisor, multiplier, crystal_hz, unused;

    if (!*sysfs_root() && __get_cpuid(tsc_leaf, &divisor, &multiplier, &crystal_hz, &unused) &&
        divisor && multiplier && crystal_hz)
        return (double)crystal_hz * multiplier / divisor;
#endif

    /* Older Intel processors do not report their crystal, but have "@ 2.10GHz" in their name. */
    const struct cpu_identity cpu = cpu_identity_read(-1);
    const char *at = strstr(cpu.name, "@ ");
    char *unit = NULL;
    const double ghz = at ? strtod(at + 1, &unit) : 0;

    return ghz > 0 && text_after(unit, "GHz") ? ghz * 1e9 : NAN;
}

static const struct literal {
    const char *name;
    fact_reader *read;
    bool machine_wide;
} literals[] = {
    {"core_types", core_types, false},
    {"core_wide", core_wide, false},
    {"has_pmem", has_pmem, false},
    {"num_cores", cores, true},
    {"num_cpus", present_cpus, true},
    {"num_cpus_online", online_cpus, true},
    {"num_dies", dies, true},
    {"num_packages", packages, true},
    {"precise_events", precise_events, false},
    {"slots", slots, false},
    {"smt_on", smt_on, false},
    {"system_tsc_freq", tsc_frequency, false},
};

bool literal_value(const char *name, struct step *step, struct error *err)
{
    const struct literal *literal = ARRAY_FIND(known, literals, strcasecmp(name, known->name) == 0);
    const double value = literal ? literal->read() : NAN;

    if (literal && isfinite(value)) {
        *step =
            (struct step){.op = OP_NUMBER, .number = value, .machine_wide = literal->machine_wide};
        return true;
    }
    if (literal)
        error_unknown(err, "this machine does not tell its #%s", name);
    else
        error_usage(err, "unknown literal #%s", name);
    return error_remedy(err, "give it with --define %s=VALUE", name);
}

/* Arm's formulas ask for a part, in a given version or a later one. */
bool cpu_is(struct cpu_identity *cpu, const char *pattern)
{
    const uint64_t version_bits = 0x00f0000f; /* the MIDR's variant and revision */
    uint64_t wanted;
    int64_t midr;

    if (!*cpu->id)
        *cpu = cpu_identity_read(-1);
    if (!number_parse(pattern, &wanted) ||
        !sysfs_read_number(&midr, SYSFS_CPUS "/cpu0/regs/identification/midr_el1"))
        return cpu_identity_matches(cpu->id, pattern);
    return !(((uint64_t)midr ^ wanted) & ~version_bits) && (uint64_t)midr >= wanted;
}
