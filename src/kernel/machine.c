#include "countertop/kernel/machine.h"

#include <errno.h>

#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "countertop/kernel/sysfs.h"
#include "kernel/core_types.h"

static bool read_cpu_list(int *kept, const char *name, struct cpuset *out, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};
    bool found = sysfs_reread(kept, &text, SYSFS_CPUS "/%s", name);

    if (!found) {
        error_system(err, errno, "cannot read %s/" SYSFS_CPUS "/%s", sysfs_root(), name);
        if (!is_shortage(err->errnum))
            error_remedy(err, *sysfs_root() ? "check COUNTERTOP_ROOT" : "mount sysfs on /sys");
    } else if (!cpuset_parse(text.data, out, err)) {
        err->kind = ERROR_FAILURE;
        found = error_context(err, "%s/" SYSFS_CPUS "/%s", sysfs_root(), name);
    }
    return found;
}

bool machine_follow_online_cpus(int *kept, struct cpuset *out, struct error *err)
{
    return read_cpu_list(kept, "online", out, err);
}

bool machine_online_cpus(struct cpuset *out, struct error *err)
{
    return machine_follow_online_cpus(NULL, out, err);
}

/* Each list holds the one before, also in a description that lacks it. */
static bool widen(struct cpuset *set, const char *name, struct error *err)
{
    struct cpuset wider;

    if (read_cpu_list(NULL, name, &wider, err))
        cpuset_unite(set, &wider);
    else if (err->errnum != ENOENT)
        return false;
    return true;
}

bool machine_present_cpus(struct cpuset *out, struct error *err)
{
    return machine_online_cpus(out, err) && widen(out, "present", err);
}

bool machine_possible_cpus(struct cpuset *out, struct error *err)
{
    return machine_present_cpus(out, err) && widen(out, "possible", err);
}

static struct cpu_place read_place(int cpu)
{
    struct cpu_place place = {cpu, PLACE_UNKNOWN, PLACE_UNKNOWN, PLACE_UNKNOWN, ""};
    struct cpuset siblings;
    int64_t package;

    /* core_id repeats from package to package, and on some machines even within one. */
    if (sysfs_read_cpus(&siblings, SYSFS_CPUS "/cpu%d/topology/thread_siblings_list", cpu))
        place.core = cpuset_next(&siblings, -1);
    if (sysfs_read_number(&package, SYSFS_CPUS "/cpu%d/topology/physical_package_id", cpu) &&
        package >= 0 && package <= INT32_MAX)
        place.socket = (int32_t)package;
    return place;
}

static bool assign_nodes(struct topology *topology)
{
    AUTO(arena_free) struct arena scratch = {0};
    const struct name_list nodes = sysfs_list(&scratch, "sys/devices/system/node");

    for (size_t i = 0; i < nodes.count; i++) {
        const char *digits = text_after(nodes.names[i], "node");
        struct cpuset cpus;
        uint64_t node;

        if (!digits || !number_parse_decimal(digits, &node) || node > INT32_MAX ||
            !sysfs_read_cpus(&cpus, "sys/devices/system/node/%s/cpulist", nodes.names[i]))
            continue;
        for (size_t k = 0; k < topology->count; k++)
            if (cpuset_has(&cpus, topology->cpus[k].cpu))
                topology->cpus[k].node = (int32_t)node;
    }

    return !scratch.failed;
}

bool machine_topology(struct arena *arena, struct topology *out, struct error *err)
{
    struct cpuset present;

    if (!machine_present_cpus(&present, err))
        return false;
    *out = (struct topology){.cpus = ARENA_NEW(arena, struct cpu_place, cpuset_count(&present))};
    if (!out->cpus)
        return error_no_memory(err);
    CPUSET_FOR_EACH (cpu, &present)
        out->cpus[out->count++] = read_place(cpu);
    return (assign_nodes(out) && core_types_assign(arena, out)) || error_no_memory(err);
}
