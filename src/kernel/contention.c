#include "countertop/kernel/contention.h"

#include <errno.h>
#include <sched.h>

enum {
    MAX_COUNTERS = 40
};

/* The first takes a general counter. The others may also have one of their own. */
static const uint64_t stand_in_events[STAND_IN_KINDS] = {
    PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES};

const struct holders watchdog_alone = {{0, 0, 1}};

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

/* Generic events on the PMU of `like`, added to the target's group or making a pinned one. */
struct filler {
    const struct kernel *kernel;
    const struct perf_config *like;
    struct perf_target target;
    int fds[MAX_COUNTERS];
    size_t count;
};

static bool add_generic(struct filler *filler, uint64_t generic)
{
    const struct perf_config *like = filler->like;
    const uint64_t type =
        like->type < PERF_TYPE_RAW ? like->config >> PERF_PMU_TYPE_SHIFT : like->type;
    struct perf_config config = {
        .type = PERF_TYPE_HARDWARE,
        .config = generic | type << PERF_PMU_TYPE_SHIFT,
        .exclude_kernel = like->exclude_kernel,
        .exclude_hv = like->exclude_hv,
        .exclude_guest = like->exclude_guest,
    };
    union perf_attr attr = perf_attr_from(&config);
    struct perf_target target = filler->target;

    if (filler->count == MAX_COUNTERS)
        return false;
    if (target.group_fd < 0 && filler->count)
        target.group_fd = filler->fds[0];
    attr.fields.pinned = attr.fields.disabled = target.group_fd < 0;

    int fd = filler->kernel->open(&attr, target);
    if (fd == -ENOENT && type) {
        attr.fields.config = generic; /* all that a PMU takes if it is the only one */
        fd = filler->kernel->open(&attr, target);
    }
    if (fd >= 0)
        filler->fds[filler->count++] = fd;
    return fd >= 0;
}

static void shrink(struct filler *filler, size_t count)
{
    while (filler->count > count)
        filler->kernel->close(filler->fds[--filler->count]);
}

static bool add_stand_ins(struct filler *filler, const struct holders *holders)
{
    for (size_t kind = 0; kind < STAND_IN_KINDS; kind++)
        for (size_t i = 0; i < holders->stand_ins[kind]; i++)
            if (!add_generic(filler, stand_in_events[kind]))
                return false;
    return true;
}

/* Returns how many the kernel accepted. */
static size_t fill(struct filler *filler, uint64_t generic)
{
    const size_t before = filler->count;

    while (add_generic(filler, generic))
        continue;
    return filler->count - before;
}

/* Each event gets as many stand-ins as there are counters that it is promised and does not get. */
struct holders contention_find_holders(const struct kernel *kernel, const struct perf_config *like,
                                       struct perf_target target)
{
    struct filler filler = {kernel, like, .target = {target.pid, target.cpu, .group_fd = -1}};
    struct holders holders = {0};

    for (size_t kind = 0; kind < STAND_IN_KINDS; kind++) {
        const size_t promised =
            add_stand_ins(&filler, &holders) ? fill(&filler, stand_in_events[kind]) : 0;

        if (holders_count(&holders)) {
            shrink(&filler, 0);
            fill(&filler, stand_in_events[kind]);
        }
        while (filler.count && !contention_leaves_room(kernel, filler.fds[0], target))
            shrink(&filler, filler.count - 1);
        holders.stand_ins[kind] = (uint8_t)(promised - MIN(promised, filler.count));
        shrink(&filler, 0);
    }
    return holders;
}

size_t holders_count(const struct holders *holders)
{
    size_t count = 0;

    for (size_t kind = 0; kind < STAND_IN_KINDS; kind++)
        count += holders->stand_ins[kind];
    return count;
}

bool contention_fits_beside(const struct kernel *kernel, const struct holders *holders,
                            const struct perf_config *like, struct perf_target target)
{
    struct filler filler = {kernel, like, .target = target};
    const bool fits = add_stand_ins(&filler, holders);

    shrink(&filler, 0);
    return fits;
}

struct culprit contention_blame(const struct holders *holders, const struct access *access)
{
    if (access->nmi_watchdog && holders_count(holders) == 1)
        return (struct culprit){"the NMI watchdog holds a counter",
                                "sysctl kernel.nmi_watchdog=0 frees it"};
    return (struct culprit){"another user pins counters", "end that program to free them"};
}
