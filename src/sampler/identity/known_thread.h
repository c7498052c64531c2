/* A thread as /proc described it last, kept from interval to interval. */
#pragma once

#include <stdbool.h>

#include "sampler/activity.h"
#include "sampler/identity/identities.h"

/* A zeroed one is nobody. */
struct known_thread {
    struct thread_identity who; /* its texts are the next three */
    char comm[TASK_NAME_SIZE];
    char process[TASK_NAME_SIZE];
    char *cgroup;        /* NULL before its first description */
    char *former_cgroup; /* NULL unless the owner has changed since the description before */
    uint32_t former_uid;
    uint32_t sightings;
};

void known_thread_free(struct known_thread *known);
struct task_id known_thread_id(const struct known_thread *known);

/* Takes what `stat` has, and reads the rest. */
void known_thread_describe(struct known_thread *known, struct task_id task,
                           const struct task_stat *stat, struct identities *identities);

/* Enters the thread in the activity; NULL if there is no room. */
struct share *known_thread_report(const struct known_thread *known, struct activity *activity,
                                  struct identities *identities);

bool task_has_ended(const struct task_stat *stat);
