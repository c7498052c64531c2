/* Which of a frame's threads a query takes in, and the entry that each belongs to. */
#pragma once

#include "countertop/base/hashmap.h"
#include "countertop/frame/cgroup_path.h"
#include "countertop/frame/listing.h"
#include "countertop/frame/process.h"

struct thread_choice {
    const struct frame *frame;
    const struct thread_query *query;
    size_t thread_count;       /* with the resting ones, if they are wanted */
    bool by_branch;            /* the branches are among those, and stand in for the folds */
    int64_t filter_id;         /* the filter as a number, or one that no thread has */
    bool id_is_known;          /* a thread or process has it */
    struct hashmap ended_pids; /* the processes whose main thread has exited */
    struct cgroup_names cgroups;
    const struct process *searched; /* the last whose command line was */
    bool line_matched;
    bool failed;
};

struct thread_choice choice_begin(const struct frame *frame, const struct thread_query *query,
                                  struct arena *arena);
/* False if memory ran out. */
bool choice_end(struct thread_choice *choice);

static inline const struct thread_row *choice_thread_at(const struct frame *frame, size_t index)
{
    if (index < frame->thread_count)
        return &frame->threads[index];
    index -= frame->thread_count;
    return index < frame->resting_count ? &frame->resting[index]
                                        : &frame->branches[index - frame->resting_count];
}

bool choice_wants(struct thread_choice *choice, const struct thread_row *thread);
/* Of the entry that lists the thread. */
struct listing_key choice_key(struct thread_choice *choice, const struct thread_row *thread);
bool choice_is_member(struct thread_choice *choice, const struct thread_row *thread,
                      const struct listing_key *key);
bool choice_process_ended(const struct thread_choice *choice, const struct thread_row *thread);
/* The process at which the thread lies in the tree, or NULL. */
const struct process *choice_branch_of(const struct thread_choice *choice,
                                       const struct thread_row *thread);
