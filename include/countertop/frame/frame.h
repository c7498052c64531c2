/* A frame is one interval's readings. Whoever makes one fills it in, then shares it, and from then
 * on nobody changes it, so any thread may hold a reference. Its text is as in a schema.
 *
 * A frame lists only the threads that ran or waited. A key frame adds the totals of all others, so
 * a reader can start there and follow on with a ledger. The first frame, every 60th and the last
 * are key frames, and so is each one that has a new schema or follows a reset.
 *
 * A command ends the interval early. The frame made then has the deltas from before the command,
 * and the states and totals from after it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/frame/count.h"
#include "countertop/frame/identity.h"
#include "countertop/frame/schema.h"
#include "countertop/frame/syscalls.h"

/* Sums since counting started, which no reset touches. */
struct lifetime {
    uint64_t count; /* scaled */
    uint64_t raw;
    uint64_t enabled_ns;
    uint64_t running_ns; /* 0: never counted, so there is no value */
};

struct row {
    struct count busy;            /* nanoseconds on a CPU */
    struct count *counts;         /* NULL if the row has none; use row_count() */
    struct lifetime *lifetimes;   /* by event, on `all`, CPUs and sockets; else NULL */
    struct syscall_list syscalls; /* of this interval; row_add() leaves them out */
    int32_t socket;               /* where all of it happened, or PLACE_UNKNOWN */
    bool narrow;                  /* `counts` is by thread slot, not by event */
    bool roamed;                  /* its totals are not all from that socket */
};

struct cpu_row {
    struct row row;
    int32_t cpu;
    bool online;
    uint64_t offline_since_ns; /* wall time; 0 if online, or offline from the start */
};

/* A thread's part on one CPU: this interval only, so its totals are absent. */
struct thread_share {
    struct row row;
    int32_t cpu;
};

struct thread_row {
    struct row row;
    struct thread_identity who;
    uint32_t folded;             /* it stands for this many exited threads; else 0 */
    struct thread_share *by_cpu; /* if it ran on several CPUs and the engine can tell */
    size_t by_cpu_count;
    /* If it has had several owners since the last reset: the same thread under each. They add up to
     * the row, and one that is over has only totals. */
    struct thread_row *stays;
    size_t stay_count;
};

/* Declares `stay`, a pointer to each stay in turn, or to the thread itself if it has none. */
#define FOR_EACH_STAY(stay, thread)                                                                \
    for (__typeof__(&*(thread)) stay = (thread)->stay_count ? (thread)->stays : (thread);          \
         stay != ((thread)->stay_count ? (thread)->stays + (thread)->stay_count : (thread) + 1);   \
         stay++)

/* False for a row that has only totals. */
static inline bool thread_ran(const struct thread_row *thread)
{
    return thread->row.busy.quality != QUALITY_ABSENT;
}

/* One event since its last reset. */
struct tally {
    uint64_t counted_ns; /* how long it has been enabled, by the clock */
    uint64_t enabled_ns; /* these two give the coverage of its totals */
    uint64_t running_ns;
};

/* What the monitor itself took in this interval. */
struct self_cost {
    bool known;
    uint64_t cpu_ns;    /* as a process */
    uint64_t switch_ns; /* added to context switches: an estimate */
};

enum {
    MAX_CPU_LIMITS = 4096, /* in a frame */
    MAX_HOLDUPS = 256,
};

/* A cgroup's limit on CPU time. The kernel sums the time throttled over the CPUs. */
struct cpu_limit {
    const char *cgroup;
    uint64_t quota_ns; /* in each period */
    uint64_t period_ns;
    uint64_t throttled_ns; /* these two are 0 unless `throttled-time` is counted */
    uint64_t throttled_total_ns;
};

/* Why one of the frame's threads waited. One of the last two texts may be empty. */
struct holdup {
    int32_t tid;
    int32_t pid;
    const char *cgroup;
    const char *limit;    /* the cgroup whose limit throttles it */
    const char *function; /* of the kernel, in which it was blocked at the interval's end */
};

struct frame {
    atomic_uint references;
    struct arena arena;        /* holds all of this but the schema; `arena.bytes` is its size */
    const struct frame *basis; /* NULL, or a frame whose rows this one borrows */
    const struct schema *schema;

    uint64_t seq;     /* from 1 */
    uint64_t time_ns; /* wall time at the end of the interval */
    uint64_t interval_ns;
    uint64_t shift_ns; /* set by whoever reads it back: see eras.h */
    bool key;
    bool hotplug; /* from the first CPU change until all counters are reset */
    /* Some threads may have gone unseen, so that any sum of threads may be too low. */
    bool threads_missed;
    bool threads_missed_in_totals; /* since all counters were reset */
    enum quality syscalls; /* absent unless they were counted; an estimate if some were missed */
    struct self_cost self;
    const char **notes; /* one line each, the most important first: cause, then fix */
    size_t note_count;
    struct tally *tallies; /* by event */

    struct row all;
    struct row idle; /* these two are narrow, and have counts only under `bpf` */
    struct row unattributed;
    struct cpu_row *cpus; /* ascending */
    size_t cpu_count;
    struct row *sockets; /* ascending; only if there are shared events */
    size_t socket_count;
    struct thread_row *threads; /* narrow, in no order */
    size_t thread_count;
    struct thread_row *resting; /* key frames only: narrow, with totals alone */
    size_t resting_count;
    /* Key frames only, if at all: what the folds hold, summed by place in the tree of processes
     * instead. `branch` and `start_ns` name a process. A row with a `pid` has that one's own
     * threads, and one without has its descendants of one name. */
    struct thread_row *branches;
    size_t branch_count;
    struct process *processes; /* of those rows, with ancestors, and all news; by pid and start */
    size_t process_count;
    struct container *containers; /* of those rows, if they have names */
    size_t container_count;
    struct cpu_limit *limits;
    size_t limit_count;
    struct holdup *holdups;
    size_t holdup_count;
};

/* With one reference, zeroed tallies and no rows; takes a reference to `schema`. NULL when memory
 * runs out. */
struct frame *frame_new(const struct schema *schema);
/* A new frame that shares the rows of `frame`, and keeps it alive. */
struct frame *frame_borrow(const struct frame *frame);
const struct frame *frame_ref(const struct frame *frame);
/* Accepts NULL. */
void frame_unref(const struct frame *frame);

/* Whether nothing is missing between the frames of these numbers. */
bool seq_follows(uint64_t seq, uint64_t before);
/* By a key or a command, so that its rates say little. */
bool frame_was_cut_short(const struct frame *frame);
/* Whether all totals were reset at its end. `before` is the frame before, or NULL. */
bool frame_restarts_totals(const struct frame *frame, const struct frame *before);

enum row_shape {
    ROW_NARROW,
    ROW_WIDE,
    ROW_WITH_LIFETIMES,
};

/* Makes `row` a row of absent counts. False when memory runs out. */
bool row_init(struct row *row, enum row_shape shape, const struct schema *schema,
              struct arena *arena);

/* The same in the arena; NULL when memory runs out. */
struct row *row_new(enum row_shape shape, const struct schema *schema, struct arena *arena);

/* Of a thread that the frame does not list: it did not run, so it has 0 of whatever was counted by
 * thread. NULL when memory runs out. */
const struct row *row_at_rest(const struct frame *frame, struct arena *arena);

/* Never NULL: what the row lacks is an absent count. */
const struct count *row_count(const struct schema *schema, const struct row *row, size_t event);

/* Adds `part` to `sum`, which row_init() made. The two may differ in shape. */
void row_add(const struct schema *schema, struct row *sum, const struct row *part);

/* The counted share of the interval, or of the totals; NAN if the event was not enabled. */
double event_coverage(const struct frame *frame, const struct row *row, size_t event, bool totals);

/* The orders of a frame's CPUs and sockets, for qsort(). */
int cpu_row_compare(const void *left, const void *right);
int socket_row_compare(const void *left, const void *right);

/* NULL if the frame has no such row. */
const struct cpu_row *frame_find_cpu(const struct frame *frame, int cpu);
const struct row *frame_find_socket(const struct frame *frame, int socket);
