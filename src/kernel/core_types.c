#include "kernel/core_types.h"

#include <string.h>

#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "countertop/kernel/pmu.h"
#include "countertop/kernel/sysfs.h"

enum {
    MAX_CORE_TYPES = 8
};

struct core_types {
    struct core_type {
        char name[48];
        struct cpuset cpus;
        int64_t capacity;
    } types[MAX_CORE_TYPES];
    size_t count;
};

/* The CPUs of the type of that name, which is added if it is new. NULL if there are too many. */
static struct cpuset *cpus_of_type(struct core_types *found, const char *name)
{
    for (size_t i = 0; i < found->count; i++)
        if (strcmp(found->types[i].name, name) == 0)
            return &found->types[i].cpus;
    if (found->count == MAX_CORE_TYPES)
        return NULL;

    struct core_type *type = &found->types[found->count++];
    *type = (struct core_type){0};
    text_copy(type->name, sizeof type->name, name);
    return &type->cpus;
}

static bool find_by_pmu(struct core_types *found)
{
    AUTO(arena_free) struct arena scratch = {0};
    const struct name_list pmus = sysfs_list(&scratch, SYSFS_PMUS);

    found->count = 0;
    for (size_t i = 0; i < pmus.count; i++) {
        struct cpuset cpus;
        struct cpuset *members;

        if (sysfs_read_cpus(&cpus, SYSFS_PMUS "/%s/cpus", pmus.names[i]) &&
            !pmu_is_phantom(pmus.names[i]) && (members = cpus_of_type(found, pmus.names[i])))
            *members = cpus;
    }

    return !scratch.failed;
}

/* Without a PMU, Arm's cpuinfo still names each core's design. */
static void find_by_part(struct core_types *found)
{
    AUTO(buffer_free) struct buffer text = {0};
    uint64_t cpu = MAX_CPUS;

    found->count = 0;
    sysfs_read(&text, "proc/cpuinfo");
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *value = strstr(line, ": ");
        struct cpuset *members;

        if (value && text_after(line, "processor") && !number_parse_decimal(value + 2, &cpu))
            cpu = MAX_CPUS;
        if (value && text_after(line, "CPU part") && cpu < MAX_CPUS &&
            (members = cpus_of_type(found, value + 2)))
            cpuset_add(members, (int)cpu);
    }
}

static const char *familiar_name(const struct core_types *found, const struct core_type *type)
{
    static const char *const intel[][2] = {
        {"cpu_core", "P"}, {"cpu_atom", "E"}, {"cpu_lowpower", "LP"}};
    size_t larger = 0;
    size_t smaller = 0;

    for (size_t i = 0; i < COUNT_OF(intel); i++)
        if (strcmp(type->name, intel[i][0]) == 0)
            return intel[i][1];
    for (size_t i = 0; i < found->count; i++) {
        larger += found->types[i].capacity > type->capacity;
        smaller += found->types[i].capacity < type->capacity;
    }
    if (larger + smaller + 1 < found->count || (larger && smaller && found->count > 3))
        return type->name;
    if (larger && smaller)
        return "mid";
    return larger ? "little" : "big";
}

bool core_types_assign(struct arena *arena, struct topology *topology)
{
    struct core_types found;

    if (!find_by_pmu(&found))
        return false;
    /* cpuinfo is slow to read on a large x86 machine, which has no capacities. */
    if (!found.count && topology->count &&
        sysfs_exists(SYSFS_CPUS "/cpu%d/cpu_capacity", topology->cpus[0].cpu))
        find_by_part(&found);
    if (found.count < 2)
        return true;

    for (size_t i = 0; i < found.count; i++)
        sysfs_read_number(&found.types[i].capacity, SYSFS_CPUS "/cpu%d/cpu_capacity",
                          cpuset_next(&found.types[i].cpus, -1));
    for (size_t i = 0; i < found.count; i++) {
        const char *name = arena_strdup(arena, familiar_name(&found, &found.types[i]));

        if (!name)
            return false;
        for (size_t k = 0; k < topology->count; k++)
            if (cpuset_has(&found.types[i].cpus, topology->cpus[k].cpu))
                topology->cpus[k].type = name;
    }
    return true;
}
