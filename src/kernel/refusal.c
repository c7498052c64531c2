/* Turns the errno of a failed perf_event_open into its true cause and the smallest fix. */
#include <errno.h>
#include <inttypes.h>

#include "countertop/kernel/access.h"

enum {
    KERNEL_ENOTSUPP = 524 /* not meant for user space, but it gets there */
};

static bool needs_core_pmu(const struct perf_config *config)
{
    return config->type == PERF_TYPE_HARDWARE || config->type == PERF_TYPE_HW_CACHE ||
           config->type == PERF_TYPE_RAW;
}

static void explain_no_pmu(const struct access *access, struct error *err)
{
    error_fail(err, "no hardware PMU");
    error_remedy(err, "root will not help: %s",
                 access->virtual_machine ? "the hypervisor must give this virtual machine one"
                                         : "the kernel found none that it can drive");
}

/* The highest perf_event_paranoid at which a user may open this. */
static int level_needed(const struct perf_config *config, struct perf_target target)
{
    if (target.pid < 0 || target.cgroup)
        return 0;
    return config->exclude_kernel ? 2 : 1;
}

/* Intel counts these through its offcore registers, which KVM does not pass on. */
static bool needs_filter_register(const struct perf_config *config)
{
    const uint8_t cache = (uint8_t)config->config;

    return config->type == PERF_TYPE_HW_CACHE
               ? cache == PERF_COUNT_HW_CACHE_LL || cache == PERF_COUNT_HW_CACHE_NODE
               : config->type == PERF_TYPE_RAW && config->config1;
}

static void explain_denial(const struct access *access, const struct perf_config *config,
                           struct perf_target target, struct error *err)
{
    const bool privileged = access->perfmon || access->sys_admin;
    const int level = level_needed(config, target);

    if (access->closed_errno == EACCES && access->paranoid > 2 && !access->sys_admin) {
        error_fail(err, "perf_event_paranoid is %d, and there CAP_PERFMON is not enough",
                   access->paranoid);
        error_remedy(
            err, "use sudo (CAP_SYS_ADMIN), or sysctl kernel.perf_event_paranoid=%d%s",
            access->perfmon ? 2 : level,
            access->virtual_machine && needs_filter_register(config)
                ? "; even then, a virtual machine may lack the register that this event needs"
                : "");
    } else if (access->closed_errno) {
        error_fail(err, "a seccomp filter or a security module forbids perf_event_open");
        error_remedy(err, "run on the host, or give the container CAP_PERFMON");
    } else if (!privileged && access->paranoid > level) {
        error_fail(err, "perf_event_paranoid is %d, which forbids counting %s", access->paranoid,
                   level ? "in the kernel" : "whole CPUs");
        error_remedy(err, "use sudo or CAP_PERFMON, or sysctl kernel.perf_event_paranoid=%d",
                     level);
    } else if (!privileged && target.pid > 0 && !target.cgroup) {
        error_fail(err, "thread %d is another user's, or guards itself against tracing",
                   target.pid);
        error_remedy(err, "use sudo or CAP_PERFMON");
    } else if (!access->sys_admin) {
        error_fail(err, "the kernel keeps this event for CAP_SYS_ADMIN");
        error_remedy(err, "use sudo");
    } else {
        error_fail(err, "the kernel refuses this event even to root");
        error_remedy(err, "look for lockdown or a security module in dmesg");
    }
}

static enum refusal explain(const struct access *access, const struct perf_config *config,
                            struct perf_target target, int errnum, struct error *err)
{
    switch (errnum) {
    case EACCES:
    case EPERM:
        explain_denial(access, config, target, err);
        return REFUSAL_DENIED;
    case ENOSYS:
        if (access->has_perf)
            return explain(access, config, target, EPERM, err);
        error_fail(err, "this kernel was built without perf events");
        error_remedy(err, "boot one with CONFIG_PERF_EVENTS");
        return REFUSAL_UNSUPPORTED;
    case EMFILE:
        error_fail(err, "the limit of %" PRIu64 " open files is used up", access->descriptor_limit);
        error_remedy(err, "raise it with ulimit -n, or count fewer events or CPUs");
        return REFUSAL_RESOURCES;
    case ENFILE:
    case ENOMEM:
        error_system(err, errnum, "the kernel has no room for another counter");
        return REFUSAL_RESOURCES;
    case ENOSPC:
        error_fail(err, config->type == PERF_TYPE_BREAKPOINT ? "no breakpoint register is free"
                                                             : "the PMU has no counter free");
        error_remedy(err, "count fewer such events, or end the other program that uses them");
        return REFUSAL_RESOURCES;
    case EBUSY:
        error_fail(err, "another program has this PMU to itself");
        error_remedy(err, "end that program");
        return REFUSAL_RESOURCES;
    case ESRCH:
        error_fail(err, "thread %d has ended", target.pid);
        return REFUSAL_GONE;
    case ENODEV:
        error_fail(err, target.cpu < 0 ? "the CPU lacks what this event needs"
                                       : "the CPU is offline, or lacks what this event needs");
        return target.cpu < 0 ? REFUSAL_UNSUPPORTED : REFUSAL_GONE;
    case ENOENT:
        error_fail(err, needs_core_pmu(config) ? "this CPU's PMU has no such event"
                                               : "the kernel has no such event");
        return REFUSAL_UNSUPPORTED;
    case ENXIO:
        error_fail(err, "it needs a filter register that this %s",
                   access->virtual_machine ? "virtual machine has not been given" : "CPU lacks");
        error_remedy(err, "root will not help; cache-references and cache-misses need none");
        return REFUSAL_UNSUPPORTED;
    case EOPNOTSUPP:
        if (access->mediated_pmu && config->exclude_host) {
            error_fail(err, "a guest has the PMU to itself while it runs");
            error_remedy(err, "count inside the guest");
            return REFUSAL_UNSUPPORTED;
        }
        error_fail(err, "the PMU cannot count it in this way");
        error_remedy(err, "try it without modifiers");
        return REFUSAL_UNSUPPORTED;
    case E2BIG:
        error_fail(err, "this kernel is too old for it, or its group is too large");
        return REFUSAL_UNSUPPORTED;
    case EINVAL:
        error_fail(err, target.group_fd >= 0
                            ? "the PMU cannot count it together with the rest of its group"
                            : "the PMU rejects its encoding or its modifiers");
        return REFUSAL_UNSUPPORTED;
    default:
        error_system(err, errnum, "perf_event_open failed");
        return REFUSAL_UNSUPPORTED;
    }
}

/* False if it is nothing particular to probes. */
static bool explain_probe(const struct access *access, const struct perf_config *config, int errnum,
                          enum refusal *refusal, struct error *err)
{
    const bool in_file = *config->probe == '/';

    if ((errnum == EACCES || errnum == EPERM) && !access->sys_admin &&
        (in_file || !access->perfmon)) {
        *refusal = REFUSAL_DENIED;
        error_fail(err, "a %s needs %s", in_file ? "uprobe" : "kprobe",
                   in_file ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
        error_remedy(err, "use sudo");
    } else if (errnum == EADDRNOTAVAIL && !in_file) {
        error_fail(err, "the kernel has several functions of that name");
        error_remedy(err, "probe a caller instead");
    } else if (errnum == EINVAL || errnum == EOPNOTSUPP || errnum == KERNEL_ENOTSUPP ||
               errnum == EIO) {
        error_fail(err, in_file ? "the kernel cannot probe that instruction, or that file system"
                                : "the kernel keeps probes out of that function");
    } else {
        return false;
    }
    return true;
}

enum refusal access_explain(const struct access *access, const struct perf_config *config,
                            struct perf_target target, int errnum, struct error *err)
{
    enum refusal refusal = REFUSAL_UNSUPPORTED;

    /* The kernel checks privilege first, so it may blame that where root would fail too. */
    if (needs_core_pmu(config) && !access->has_core_pmu)
        explain_no_pmu(access, err);
    else if (!config->probe || !explain_probe(access, config, errnum, &refusal, err))
        refusal = explain(access, config, target, errnum, err);
    err->errnum = errnum;
    return refusal;
}
