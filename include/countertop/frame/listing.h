/* A frame's threads or CPUs, filtered, rolled up and sorted: for the screen and for batch output.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/cpuset.h"
#include "countertop/frame/column.h"

enum thread_grouping {
    GROUP_BY_THREAD,
    GROUP_BY_PROCESS,
    GROUP_BY_NAME,
    GROUP_BY_USER,
    GROUP_BY_CGROUP,
    GROUP_BY_CONTAINER,
    GROUP_BY_UNIT,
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
    const struct frame *baseline; /* to order by the change from it; or NULL */
    bool inverted;                /* the usual order is largest first, or lowest id first */
    double grain; /* values that round to the same multiple of this tie; 0 for none */
    size_t limit; /* keep the first so many; 0 for all */
};

enum entry_kind {
    ENTRY_THREAD,
    ENTRY_PROCESS,
    ENTRY_BRANCH, /* a process with all below it */
    ENTRY_NAME,
    ENTRY_USER,
    ENTRY_CGROUP,
    ENTRY_CGROUP_BRANCH,
    ENTRY_CONTAINER,
    ENTRY_UNIT,
    ENTRY_EXITED_THREADS,   /* of one name */
    ENTRY_EXITED_PROCESSES, /* likewise */
    ENTRY_EXITED_CHILDREN,  /* likewise, below one process */
    ENTRY_IDLE,
    ENTRY_UNATTRIBUTED,
    ENTRY_CPU,
    ENTRY_CORE,
    ENTRY_SOCKET,
    ENTRY_NODE,
    ENTRY_CORE_TYPE,
    ENTRY_ALL,
};

/* What a grouping lists, apart from folds. */
enum entry_kind entry_kind_of_threads(enum thread_grouping grouping);
enum entry_kind entry_kind_of_cpus(enum cpu_grouping grouping);

/* Names an entry from one frame to the next. Each kind reads only the fields that tell it apart. */
struct listing_key {
    enum entry_kind kind;
    int64_t id;
    uint64_t start_ns;
    const char *name;
};

/* Which branches of a tree hide what is below them. Zeroed, none does. */
struct folding {
    size_t levels; /* those at this level or deeper, counting from 1; 0 for none */
    const struct listing_key *exceptions; /* these do the opposite */
    size_t exception_count;
};

/* With `order.basis.totals`, the frame's resting threads are listed too. */
struct thread_query {
    struct ordering order;
    enum thread_grouping grouping;
    const char *filter; /* an id, or in any case a part of a text that tells who; NULL for all */
    bool fold_exited;   /* by name, under GROUP_BY_THREAD and GROUP_BY_PROCESS */
    bool remainders;    /* idle and unattributed too, if they have counts and nothing is left out */
    bool tree;          /* under GROUP_BY_PROCESS and GROUP_BY_CGROUP */
    struct folding folding;

    const struct cpuset *cpus;        /* only what ran on these, which has no totals; or NULL */
    const struct listing_key *within; /* only the members of all of these */
    size_t within_count;
    const struct listing_key *apart; /* a thread or process that is not to be folded; or NULL */
};

/* The grouping that a tree takes in place of this one. */
static inline enum thread_grouping tree_grouping(enum thread_grouping grouping)
{
    return grouping >= GROUP_BY_CGROUP ? GROUP_BY_CGROUP : GROUP_BY_PROCESS;
}

static inline bool query_is_tree(const struct thread_query *query)
{
    return query->tree && query->grouping == tree_grouping(query->grouping);
}

struct tree_place {
    uint64_t rails; /* bit N is set if it, or its ancestor, at depth N has a sibling further down */
    uint32_t depth; /* below 64 */
    bool has_children;
    bool folded;
};

/* What the members of an entry do not share. */
struct mixture {
    bool processes, users, cgroups;
};

struct listing_entry {
    const struct row *row;
    const struct row *before; /* in a baseline, or NULL: see baseline.h */
    int64_t id;               /* thread, process, user, CPU, core, socket or node; else NO_ID */
    const char *name;         /* never NULL; of CPUs, their core type if they share one */
    uint32_t members;         /* the threads or CPUs that it stands for */
    bool exited;              /* all of them; of CPUs, all are offline */
    struct mixture mixed;
    enum entry_kind kind;
    const struct thread_row *thread; /* its first member, in a listing of threads; of a branch, its
                                        first own one or NULL */
    const struct process *process;   /* of a branch, or above exited children; or NULL */
    const struct tree_place *tree;   /* NULL outside a tree */
    const struct cpu_row *cpu;       /* its first member, in a listing of CPUs */
    double weight;                   /* heavier entries come first */
};

/* Lives in the caller's arena, and points into the frame. */
struct listing {
    struct listing_entry *entries; /* `matched` of them, the first `count` in order */
    size_t count;
    size_t matched; /* before the limit */
    bool ids_descend;
};

/* Both are false when memory runs out. */
bool listing_of_threads(const struct frame *frame, const struct thread_query *query,
                        struct arena *arena, struct listing *out);
bool listing_of_cpus(const struct frame *frame, enum cpu_grouping grouping,
                     const struct ordering *order, struct arena *arena, struct listing *out);

/* That of a thread, a process or a branch; else NULL, as it is if the frame does not know it. */
const struct process *listing_process_of(const struct frame *frame,
                                         const struct listing_entry *entry);

/* The row that an entry would have, without listing the others. NULL if it has no members in this
 * frame, or if memory runs out. */
const struct row *listing_thread_row(const struct frame *frame, const struct thread_query *query,
                                     const struct listing_key *key, struct arena *arena);
const struct row *listing_cpu_row(const struct frame *frame, const struct listing_key *key,
                                  struct arena *arena);
void listing_cpu_members(const struct frame *frame, const struct listing_key *key,
                         struct cpuset *out);

/* An entry's value, or its change if there is a baseline. */
struct value listing_value(const struct frame *frame, const struct listing_entry *entry,
                           struct column column, struct basis basis, const struct frame *baseline);

/* Weighs the `matched` entries and sorts as many as the order's limit asks for. */
void listing_order(struct listing *listing, const struct frame *frame,
                   const struct ordering *order);

/* Puts the entries that belong at these places there, and may disturb all others. Linear in the
 * length of the listing, so that a window onto a long one is cheap. */
void listing_arrange(struct listing *listing, size_t first, size_t count);

/* Notes what the members of `other` do not share with those of `entry`. Both have a thread. */
void listing_mix(struct listing_entry *entry, const struct listing_entry *other);

/* The key borrows the entry's name. */
struct listing_key listing_key_of(const struct listing_entry *entry);
bool listing_key_equal(const struct listing_key *a, const struct listing_key *b);
uint64_t listing_key_hash(const struct listing_key *key);

/* The place that the key's entry has in the full order. False if it is not listed. */
bool listing_find(const struct listing *listing, const struct listing_key *key, size_t *place);
