/* The same text as cpuinfo, service_levels and the topology files of a described machine. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/kernel/cpu_identity.h"
#include "countertop/kernel/machine.h"
#include "countertop/kernel/sysfs.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the one file behind all those names. */
static const char *describe_machine(void)
{
    static const char *const names[] = {
        "proc/service_levels",
        SYSFS_CPUS "/cpu0/cpu_capacity",
        SYSFS_CPUS "/cpu0/topology/thread_siblings_list",
        SYSFS_CPUS "/cpu1/topology/physical_package_id",
        "sys/devices/system/node/node0/cpulist",
    };
    const char *root = temp_dir();
    const char *text = temp_write(root, "proc/cpuinfo", "");

    temp_write(root, SYSFS_CPUS "/online", "0-1\n");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = temp_write(root, names[i], "");

        if (unlink(path) != 0 || link(text, path) != 0)
            abort();
    }
    setenv("COUNTERTOP_ROOT", root, true);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *path;
    struct arena arena = {0};
    struct topology topology;
    struct error err;

    path = path ? path : describe_machine();

    int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd < 0 || !file_write(fd, path, data, size, &err))
        abort();
    file_close(&fd);

    cpu_identity_read(0);
    cpu_identity_read(1);
    counter_facility_read(&(struct counter_facility){0});
    if (!machine_topology(&arena, &topology, &err) || topology.count != 2)
        abort();
    arena_free(&arena);
    return 0;
}
