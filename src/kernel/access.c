#include "countertop/kernel/access.h"

#include <errno.h>
#include <limits.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "countertop/base/rights.h"
#include "countertop/kernel/procfs.h"
#include "countertop/kernel/sysfs.h"

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

/* Capabilities in any other user namespace mean nothing to perf and BPF. */
static bool in_first_user_namespace(void)
{
    AUTO(buffer_free) struct buffer map = {0};
    return !procfs_read(&map, "/proc/self/uid_map") || strstr(map.data, " 4294967295");
}

static bool find_core_pmu(void)
{
    AUTO(arena_free) struct arena scratch = {0};
    const struct name_list pmus = sysfs_list(&scratch, SYSFS_PMUS);

    return FIND(name, pmus.names, pmus.count,
                strcmp(*name, "cpu") == 0 || strcmp(*name, "cpum_cf") == 0 ||
                    sysfs_exists(SYSFS_PMUS "/%s/cpus", *name));
}

static bool runs_under_hypervisor(void)
{
#if defined(__x86_64__) || defined(__i386__)
    enum {
        HYPERVISOR_BIT = 31
    };
    unsigned eax, ebx, ecx, edx;

    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx >> HYPERVISOR_BIT;
#else
    return sysfs_exists("sys/hypervisor/type") || sysfs_exists("sys/firmware/qemu_fw_cfg") ||
           sysfs_exists("sys/bus/virtio/devices/virtio0");
#endif
}

static bool kvm_mediates_pmu(const char *module)
{
    AUTO(buffer_free) struct buffer value = {0};
    return sysfs_read(&value, "sys/module/%s/parameters/enable_mediated_pmu", module) &&
           strcmp(value.data, "Y") == 0;
}

static int try_least_privileged_event(void)
{
    union perf_attr attr = perf_attr_from(&perf_dummy);

    attr.fields.disabled = true;

    const int fd = perf_open(&attr, (struct perf_target){.cpu = -1, .group_fd = -1});
    if (fd >= 0)
        close(fd);
    return fd == -EACCES || fd == -EPERM || fd == -ENOSYS ? -fd : 0;
}

static uint64_t descriptor_limit(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

struct access access_read(void)
{
    const bool capable = in_first_user_namespace();
    const long paranoid = procfs_setting("kernel/perf_event_paranoid", LONG_MIN);
    const int closed_errno = try_least_privileged_event();

    return (struct access){
        .has_perf = paranoid != LONG_MIN || closed_errno != ENOSYS,
        .paranoid = paranoid == LONG_MIN ? 2 : (int)paranoid,
        .closed_errno = closed_errno,
        .perfmon = capable && rights_has(CAP_PERFMON),
        .sys_admin = capable && rights_has(CAP_SYS_ADMIN),
        .bpf = capable && rights_has(CAP_BPF),
        .has_core_pmu = find_core_pmu(),
        .virtual_machine = runs_under_hypervisor(),
        .nmi_watchdog = procfs_setting("kernel/nmi_watchdog", 0) != 0,
        .mediated_pmu = kvm_mediates_pmu("kvm_intel") || kvm_mediates_pmu("kvm_amd"),
        .descriptor_limit = descriptor_limit(),
    };
}

bool access_blame_lockdown(struct error *err, const char *what)
{
    AUTO(buffer_free) struct buffer modes = {0};
    const bool locked = sysfs_read(&modes, "sys/kernel/security/lockdown") &&
                        strstr(modes.data, "[confidentiality]");

    if (locked) {
        error_fail(err, "the kernel is locked down for confidentiality, which rules out %s", what);
        error_remedy(err, "root will not help: boot with lockdown=integrity");
    }
    return locked;
}

uint64_t access_raise_descriptor_limit(void)
{
    struct rlimit limit;
    const long ceiling = procfs_setting("fs/nr_open", 0);

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 0;
    /* Only CAP_SYS_RESOURCE can go past the hard limit. */
    if ((rlim_t)ceiling <= limit.rlim_max ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)ceiling, (rlim_t)ceiling}) != 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return descriptor_limit();
}
