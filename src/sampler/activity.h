/* What each thread has done in this interval, as the providers report it. */
#pragma once

#include <stdbool.h>

#include "countertop/base/buffer.h"
#include "countertop/base/hashmap.h"
#include "countertop/frame/frame.h"

struct active_thread {
    struct thread_identity who; /* without the name of its user */
    uint64_t described_at;      /* on any scale, so that the latest identity wins */
    uint32_t first_share;
    uint32_t share_count;
    bool folds_early;
};

/* A thread under one owner on one CPU, or on NO_ID if the engine cannot tell. */
struct share {
    struct owner owner;
    int32_t cpu;
    uint32_t next;
    uint32_t first_calls; /* in the activity's `calls`, from 1; not only those on this CPU */
    uint32_t counted;     /* slots with a reading */
    uint32_t partial;     /* slots that missed some or all of its time */
    uint32_t rough;       /* slots whose source only estimates */
    bool busy_partial;
    bool owner_in_doubt; /* a part of it may be another owner's, or the other way round */
    uint64_t busy_ns;
    struct reading readings[]; /* by slot */
};

struct linked_calls {
    struct syscall_count count;
    uint32_t next;
};

/* A zeroed one is ready to be restarted. */
struct activity {
    struct hashmap threads;
    struct buffer shares;
    VECTOR(struct linked_calls) calls;
    uint32_t width;
};

void activity_free(struct activity *activity);
void activity_restart(struct activity *activity, uint32_t width);

/* These make what is not there yet, and give NULL if there is no room. A later call may move what
 * the same function returned before. */
struct active_thread *activity_thread(struct activity *activity, int32_t tid, uint64_t start_ns);
struct share *activity_share_of(struct activity *activity, struct active_thread *thread,
                                int32_t cpu, struct owner owner);
/* Under the owner that `who` has now. */
struct share *activity_share(struct activity *activity, struct active_thread *thread, int32_t cpu);

/* Any that it has under that owner, or NULL. */
struct share *activity_find_share(const struct activity *activity,
                                  const struct active_thread *thread, struct owner owner);

/* Borrows the texts, and tells them apart by address. False if there is no room. */
bool activity_add_calls(struct activity *activity, struct share *share,
                        const struct syscall_count *count);
/* Adds the thread's calls under one owner, or with NULL under all. False when memory runs out. */
bool activity_sum_calls(const struct activity *activity, const struct active_thread *thread,
                        const struct owner *owner, struct syscall_sum *sum);

/* Drops the threads that fold early, and copies the texts of the rest. False when memory runs out.
 */
bool activity_compact(struct activity *activity, struct arena *texts);

void share_add(struct share *share, uint32_t slot, struct reading change);

/* The share with that number, such as a thread's `first_share` or a share's `next`. */
struct share *activity_share_at(const struct activity *activity, uint32_t number);
/* They are numbered from 1. */
uint32_t activity_share_count(const struct activity *activity);
