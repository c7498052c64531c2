/* Counters that the kernel schedules together, opened for one CPU or one thread. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/count.h"
#include "sampler/perf/files.h"

struct member {
    const struct pmu_event *event;
    int fd;
    uint64_t id;
    struct reading baseline;
    int32_t traced_slot; /* in which the BPF program reads it, or NOT_SPLIT */
};

struct group_setup {
    struct perf_files *files;
    struct perf_target target;
    bool from_exec; /* starts by itself at the target's next exec */
    bool inherit;
    bool pinned; /* whatever its events say */
};

struct group {
    struct group_setup setup;
    uint64_t serial; /* of the planned group */
    int dummy_fd;    /* -1 if the first member leads */
    VECTOR(struct member) members;
    size_t words; /* of a read: the kernel may list a closed member for a while */

    struct reading times; /* of the last read */
    uint64_t read_ns;     /* when that was */
    uint64_t starved_ns;  /* enabled since it last ran */
};

/* Opens a stopped group without members. A dummy leader lets any member leave. These three return
 * 0 or a negative errno. Call group_close() whatever the result. */
int group_open(struct group *group, struct group_setup setup, bool with_dummy);
/* Only while it is stopped: a clock that joins a running group never counts. */
int group_add(struct group *group, const struct pmu_event *event);
int group_set_enabled(const struct group *group, bool enabled);

/* Where a newcomer would join it. */
struct perf_target group_target(const struct group *group);

/* Of a thread's group: true only if the kernel still keeps it on that thread. */
bool group_is_attached(struct group *group);

void group_close_member(struct group *group, size_t index);
void group_close(struct group *group);

enum group_health {
    GROUP_SOUND,
    GROUP_DISSOLVED, /* by hotplug: the readings are the last that it will give */
    GROUP_FROZEN,    /* likewise, but it had no members to lose */
    GROUP_EVICTED,   /* pinned, and it lost the PMU */
    GROUP_UNREADABLE,
    GROUP_MALFORMED,
};

/* `change` is NULL if the member has no value for this interval. */
struct reading_sink {
    void (*take)(void *context, const struct member *member, const struct reading *change);
    void *context;
};

/* Passes on each member's change since the last read. With no sink it only updates the group's
 * times. A group that is not sound must be closed. */
enum group_health group_read(struct group *group, const struct reading_sink *sink);
