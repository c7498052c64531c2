/* Adds up stacks straight from the rings, for the screen. Whether a thread is wanted may be known
 * only after it has run, so the samples of a new thread are held back until then. The functions
 * that return a bool give false when memory runs out. */
#pragma once

#include <sys/types.h>

#include "countertop/base/arena.h"
#include "countertop/base/buffer.h"
#include "countertop/base/call_tree.h"

struct live_stacks;

/* With a `pid`, the threads of that process are wanted and no others. With 0, each must be judged.
 * NULL when memory runs out. */
struct live_stacks *live_stacks_open(pid_t pid);
/* Accepts NULL. */
void live_stacks_close(struct live_stacks *live);

/* Takes whole records of this machine, in the order of time. */
bool live_stacks_take(struct live_stacks *live, const struct buffer *records);

/* A round judges the threads that ran in some interval. Its end counts or drops what was held back;
 * what two rounds have not judged is dropped too. */
bool live_stacks_judge(struct live_stacks *live, pid_t tid, bool wanted, bool exited);
void live_stacks_end_round(struct live_stacks *live);

/* False also if it has not been judged. */
bool live_stacks_wants(const struct live_stacks *live, pid_t pid, pid_t tid);

/* If code without a name has been met since the last call: looks again at what JITs have compiled,
 * and returns true. */
bool live_stacks_refresh(struct live_stacks *live);

/* Then it should be given no more, to bound its memory and the time that a tree takes. */
bool live_stacks_is_full(const struct live_stacks *live);

struct live_summary {
    const struct call_stack *stacks; /* their names and frames last as long as `live` */
    size_t count;
    uint64_t samples;
    uint64_t weight;
    uint64_t incomplete; /* the weight of the stacks that are cut or unfinished */
    const char *note;    /* the first reason why names are missing or in doubt; or "" */
};

/* Waits that still last are counted up to the latest record. */
bool live_stacks_sum(struct live_stacks *live, struct arena *arena, struct live_summary *out);

/* Of the stacks of some summary. With `is_time`, their weights are nanoseconds. */
void live_stacks_write_svg(const struct call_stack *stacks, size_t count, bool is_time,
                           const char *title, const char *subtitle, struct buffer *out);
