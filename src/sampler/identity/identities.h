/* The processes, users and cgroups that threads belong to. Each text that is given out lasts as
 * long as the interval's frame, and is "" when there is no telling. */
#pragma once

#include "countertop/kernel/kernel.h"
#include "sampler/identity/containers.h"
#include "sampler/identity/name_table.h"
#include "sampler/identity/processes.h"

struct identities {
    const struct kernel *kernel;
    struct frame_texts texts;
    struct processes processes;
    struct containers containers;
    struct hashmap process_names;
    struct hashmap users;
    struct hashmap cgroups;
    struct lookups *lookups;               /* NULL until it is needed */
    const struct trace_removals *removals; /* NULL without the BPF program */
    struct buffer cgroup_mount;
    bool walked; /* through all cgroups; clear it when there may be new ones */
};

void identities_init(struct identities *identities, const struct kernel *kernel);
void identities_free(struct identities *identities);
/* Hands the texts over to the frame's arena. */
void identities_end_interval(struct identities *identities, struct arena *frame_arena);

/* Takes note of the name of a process's main thread. */
const char *identities_name_process(struct identities *identities, pid_t pid, const char *name);
/* Asks /proc at most once an interval. The result is the kernel's own text, or NULL. */
const char *identities_find_process(struct identities *identities, pid_t pid);

/* The number, for as long as the name has not been found. */
const char *identities_user(struct identities *identities, uint32_t uid);

/* `member` is a thread that was in the cgroup, alive or not. */
const char *identities_cgroup(struct identities *identities, uint64_t id, struct task_id member);
