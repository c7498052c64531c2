#include "countertop/kernel/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIZE_BEFORE_CONFIG3 = 128,
    CONFIG3_WORD = SIZE_BEFORE_CONFIG3 / sizeof(uint64_t),
};

const struct perf_config perf_dummy = {
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_DUMMY,
    .exclude_kernel = true,
    .exclude_hv = true,
};

bool perf_is_clock(const struct perf_config *config)
{
    return config->type == PERF_TYPE_SOFTWARE && (config->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                  config->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool perf_is_trace_event(const struct perf_config *config)
{
    return config->type == PERF_TYPE_TRACEPOINT || config->probe;
}

bool perf_same_event(const struct perf_config *a, const struct perf_config *b)
{
    const union perf_attr first = perf_attr_from(a);
    const union perf_attr second = perf_attr_from(b);

    return a->filter == b->filter && memcmp(first.words, second.words, sizeof first.words) == 0;
}

void perf_attr_update(union perf_attr *attr, const struct perf_config *config)
{
    attr->fields.size = config->config3 ? sizeof attr->words : SIZE_BEFORE_CONFIG3;
    attr->fields.type = config->type;
    attr->fields.bp_type = config->bp_type;
    attr->fields.config = config->config;
    attr->fields.config1 = config->probe ? (uintptr_t)config->probe : config->config1;
    attr->fields.config2 = config->config2;
    attr->words[CONFIG3_WORD] = config->config3;
    attr->fields.precise_ip = config->precise_ip & 3U;
    attr->fields.exclude_user = config->exclude_user;
    attr->fields.exclude_kernel = config->exclude_kernel;
    attr->fields.exclude_hv = config->exclude_hv;
    attr->fields.exclude_idle = config->exclude_idle;
    attr->fields.exclude_host = config->exclude_host;
    attr->fields.exclude_guest = config->exclude_guest;
    attr->fields.pinned = config->pinned;
    attr->fields.exclusive = config->exclusive;
}

union perf_attr perf_attr_from(const struct perf_config *config)
{
    union perf_attr attr;

    memset(&attr, 0, sizeof attr);
    perf_attr_update(&attr, config);
    return attr;
}

int perf_open(const union perf_attr *attr, struct perf_target target)
{
    /* The kernel writes its own size into an attr that is too large for it. */
    union perf_attr copy = *attr;
    const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (target.cgroup ? PERF_FLAG_PID_CGROUP : 0);
    const long fd =
        syscall(SYS_perf_event_open, &copy, target.pid, target.cpu, target.group_fd, flags);

    return fd < 0 ? -errno : (int)fd;
}
