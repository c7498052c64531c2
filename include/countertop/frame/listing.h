/* A frame's threads or CPUs, filtered, rolled up and sorted: for the screen and for batch output.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/frame/column.h"

enum thread_grouping {
    GROUP_BY_THREAD,
    GROUP_BY_PROCESS,
    GROUP_BY_NAME,
    GROUP_BY_USER,
    GROUP_BY_CGROUP,
    THREAD_GROUPING_COUNT,
};

enum cpu_grouping {
    GROUP_BY_CPU,
    GROUP_BY_CORE,
    GROUP_BY_SOCKET,
    GROUP_BY_NODE,
    GROUP_BY_CORE_TYPE,
    CPU_GROUPING_COUNT,
};

struct ordering {
    bool by_id; /* instead of by `column` */
    struct column column;
    struct basis basis;
    bool inverted; /* the usual order is largest first, or lowest id first */
    size_t limit;  /* keep the first so many; 0 for all */
};

/* With `order.basis.totals`, the frame's resting threads are listed too. */
struct thread_query {
    struct ordering order;
    enum thread_grouping grouping;
    const char *filter; /* name, id, user or cgroup; NULL for all */
    bool fold_exited;   /* by name, under GROUP_BY_THREAD */
};

struct listing_entry {
    const struct row *row;
    int64_t id;       /* thread, process, user, CPU, core, socket or node; else NO_ID */
    const char *name; /* never NULL */
    uint32_t members; /* the threads or CPUs that it stands for */
    bool exited;      /* all of them */
    const struct thread_row *thread; /* its first member, in a listing of threads */
    const struct cpu_row *cpu;       /* its first member, in a listing of CPUs */
};

/* Lives in the caller's arena, and points into the frame. */
struct listing {
    struct listing_entry *entries;
    size_t count;
    size_t matched; /* before the limit */
};

/* Both are false when memory runs out. */
bool listing_of_threads(const struct frame *frame, const struct thread_query *query,
                        struct arena *arena, struct listing *out);
bool listing_of_cpus(const struct frame *frame, enum cpu_grouping grouping,
                     const struct ordering *order, struct arena *arena, struct listing *out);
