#include "countertop/kernel/kernel.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/text.h"
#include "countertop/kernel/machine.h"
#include "countertop/kernel/sysfs.h"

static bool read_pmu_cpus(const char *pmu, bool shared, struct cpuset *out)
{
    return sysfs_read_cpus(out, SYSFS_PMUS "/%s/%s", pmu, shared ? "cpumask" : "cpus");
}

static bool read_cpu_times(struct buffer *out)
{
    return procfs_read(out, "/proc/stat");
}

static int filter_counter(int fd, const char *filter)
{
    return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) == 0 ? 0 : -errno;
}

static int identify_counter(int fd, uint64_t *id)
{
    return ioctl(fd, PERF_EVENT_IOC_ID, id) == 0 ? 0 : -errno;
}

static int switch_counter(int fd, bool enabled)
{
    return ioctl(fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0 ? 0 : -errno;
}

static ssize_t read_counter(int fd, uint64_t *words, size_t size)
{
    const ssize_t got = read(fd, words, size);

    return got < 0 ? -errno : got;
}

static void close_counter(int fd)
{
    close(fd);
}

static bool thread_exists(struct task_id task)
{
    return (task.pid > 0 ? syscall(SYS_tgkill, task.pid, task.tid, 0) : kill(task.tid, 0)) == 0 ||
           errno != ESRCH;
}

static bool read_user_name(uid_t uid, char *out, size_t size)
{
    struct passwd *found = NULL;
    struct passwd entry;
    char texts[4096];

    if (getpwuid_r(uid, &entry, texts, sizeof texts, &found) == 0 && found)
        text_copy(out, size, found->pw_name);
    return found;
}

const struct kernel linux_kernel = {
    .now_ns = clock_monotonic_ns,
    .access = access_read,
    .online_cpus = machine_follow_online_cpus,
    .possible_cpus = machine_possible_cpus,
    .topology = machine_topology,
    .pmu_cpus = read_pmu_cpus,
    .cpu_times = read_cpu_times,
    .open = perf_open,
    .set_filter = filter_counter,
    .identify = identify_counter,
    .set_enabled = switch_counter,
    .read = read_counter,
    .close = close_counter,
    .open_tracer = bpf_tracer_open,
    .thread_schedule = procfs_task_schedule,
    .thread_exists = thread_exists,
    .user_name = read_user_name,
    .task_stat = procfs_task_stat,
    .arguments = procfs_arguments,
};

int kernel_open_event(const struct kernel *kernel, const struct perf_config *config,
                      union perf_attr attr, struct perf_target target)
{
    const bool starts = !attr.fields.disabled;

    if (config->probe && attr.fields.inherit)
        return -EINVAL;
    if (!config->filter)
        return kernel->open(&attr, target);
    attr.fields.disabled = true;

    const int fd = kernel->open(&attr, target);
    const int result = fd < 0 ? fd
                              : kernel->set_filter(fd, config->filter) ?: starts ? kernel->set_enabled(fd, true) : 0;
    if (fd >= 0 && result < 0)
        kernel->close(fd);
    return result < 0 ? result : fd;
}
