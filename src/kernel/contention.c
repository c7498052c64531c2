#include "countertop/kernel/contention.h"

#include <sched.h>

enum {
    MOST_COUNTERS = 40
};

struct affinity {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

/* True if the thread has moved, and should go back to `home`. */
static bool visit(int cpu, struct affinity *home)
{
    struct affinity there = {0};

    if (cpu < 0 || sched_getaffinity(0, sizeof *home, home->sets) != 0)
        return false;
    CPU_SET_S((size_t)cpu, sizeof there, there.sets);
    return sched_setaffinity(0, sizeof there, there.sets) == 0;
}

bool contention_leaves_room(const struct kernel *kernel, int leader_fd, struct perf_target target)
{
    struct affinity home;
    uint64_t word;
    const bool moved = target.pid == 0 && visit(target.cpu, &home);

    /* Only an evicted event reads as the end of a file, whatever the size of the buffer. */
    const bool evicted = kernel->set_enabled(leader_fd, true) == 0 &&
                         kernel->read(leader_fd, &word, sizeof word) == 0;

    kernel->set_enabled(leader_fd, false);
    if (moved)
        sched_setaffinity(0, sizeof home, home.sets);
    return !evicted;
}

static int open_pinned(const struct kernel *kernel, const struct perf_config *config,
                       struct perf_target target)
{
    union perf_attr attr = perf_attr_from(config);

    attr.fields.precise_ip = 0;
    attr.fields.exclusive = false;
    attr.fields.pinned = attr.fields.disabled = target.group_fd < 0;
    return kernel->open(&attr, target);
}

/* A generic event, on the core type of `like`. */
static int open_generic(const struct kernel *kernel, uint64_t generic,
                        const struct perf_config *like, struct perf_target target)
{
    const uint64_t type =
        like->type < PERF_TYPE_RAW ? like->config >> PERF_PMU_TYPE_SHIFT : like->type;
    struct perf_config config = *like;

    config.type = PERF_TYPE_HARDWARE;
    config.config = generic | type << PERF_PMU_TYPE_SHIFT;
    config.config1 = config.config2 = config.config3 = 0;

    const int fd = open_pinned(kernel, &config, target);
    config.config = generic; /* all that a PMU takes if it is the only one */
    return fd >= 0 ? fd : open_pinned(kernel, &config, target);
}

/* Grows a group until the kernel refuses it, and counts the members that it took but had no
 * counter for. If there is none even for `event`, that is all of them. */
static size_t count_held(const struct kernel *kernel, const struct perf_config *event,
                         struct perf_target target)
{
    int fds[MOST_COUNTERS];
    size_t count = 0;
    size_t held = 0;

    target.group_fd = -1;
    for (int fd = open_pinned(kernel, event, target); fd >= 0;) {
        fds[count++] = fd;
        target.group_fd = fds[0];
        held += !contention_leaves_room(kernel, fds[0], target);
        if (count == MOST_COUNTERS || held == count)
            break;
        /* Each of these two has a counter of its own on Intel, and can use any other. */
        fd =
            open_generic(kernel, count == 1 ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES,
                         event, target);
    }
    if (held == count)
        held = MOST_COUNTERS;
    while (count)
        kernel->close(fds[--count]);
    return held;
}

struct culprit contention_blame(const struct kernel *kernel, const struct access *access,
                                const struct perf_config *event, struct perf_target target)
{
    if (access->nmi_watchdog && count_held(kernel, event, target) == 1)
        return (struct culprit){"the NMI watchdog holds a counter",
                                "sysctl kernel.nmi_watchdog=0 frees it"};
    return (struct culprit){"another user pins counters", "end that program to free them"};
}
