/* Finding and describing threads through /proc, for the engines that have no better way. */
#pragma once

#include <stdbool.h>

#include "sampler/activity.h"
#include "sampler/rig.h"

/* A zeroed census has not been taken. */
struct census {
    task_list tasks;
    uint64_t round;
    uint64_t last_pid;
    uint32_t skipped;
    bool ids_moved; /* threads that might be in the scope were born before the last look */
    bool stale;     /* set it to have the next look taken in any case */
    bool failed;    /* the last look gave only a part of the list */
};

/* Lists the scope's threads again, unless none can have joined it. True if it did. */
bool census_take(struct census *census, struct rig *rig);
void census_free(struct census *census);

struct known_thread {
    struct thread_identity identity;
    uint64_t names_generation; /* 0 before its first description */
    uint32_t sightings;
};

/* Takes what `stat` has. */
void census_introduce(struct known_thread *known, struct task_id task,
                      const struct task_stat *stat);
/* Also what is slower to read: now and then, and whenever the name has changed. */
void census_describe(struct known_thread *known, struct task_id task, const struct task_stat *stat,
                     struct rig *rig);

/* Enters the thread in the activity as it was last described; NULL if there is no room. */
struct share *census_report(struct known_thread *known, struct activity *activity, struct rig *rig);

bool task_has_ended(const struct task_stat *stat);
