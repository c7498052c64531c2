/* What the BPF program and user space share. Both compile this, so it uses the kernel's types. */
#pragma once

#include <linux/types.h>

enum {
    TRACE_SLOTS = 32, /* counters on each CPU */
    TRACE_NAME_SIZE = 16,
    TRACE_PAGE_BYTES = 16384,
    TRACE_MEMBER_ROW = 4096,
    TRACE_PID_LIMIT = 4 << 20,
    TRACE_REMOVALS = 1024,
    TRACE_SCOPE_NAMES = 8,
    TRACE_WHOLE_SHARE = 1024,
    TRACE_PRICE_UNIT = 256,
    TRACE_CREDIT_NS = 50000000, /* the most time whose budget can be saved up */
    TRACE_TIMED_EVERY = 64,     /* one switch in so many is timed */
};

/* Laid out as struct bpf_perf_event_value. */
struct trace_reading {
    __u64 value;
    __u64 enabled_ns;
    __u64 running_ns;
};

/* How a slot is read. */
enum trace_slot_kind {
    TRACE_SOFTWARE,   /* never multiplexed, so its readings have a value and no times */
    TRACE_MIGRATIONS, /* the same, and it can change only after a move to this CPU */
    TRACE_FAULTS,     /* like software, and it can change only when a task faults */
    TRACE_PROBE,      /* like software, and read at the switches of outsiders too */
    TRACE_HARDWARE,   /* or in a group with such an event; read within the budget */
};

/* A turn in which the owner changed at an unknown moment goes to the first, and puts both in doubt.
 */
enum trace_doubt {
    TRACE_OWNER_IN_DOUBT = 1,
    TRACE_SCOPE_IN_DOUBT = 2, /* the thread came into the scope or left it */
    TRACE_UNREPORTED = 4,     /* a switch that went unreported is why a sum is in doubt */
};

/* What the program takes from the scheduler's own accounts. Each costs a little at every switch. */
enum trace_timing {
    TRACE_TIME_WAITS = 1,
    TRACE_TIME_MODES = 2,  /* and the kinds of switch */
    TRACE_TIME_BLOCKS = 4, /* needs the other two */
};

/* What some turns on a CPU add up to. A wait or a block counts in full, at the turn that ends it.
 */
struct trace_times {
    __u64 queued_ns; /* without the part before a move to this CPU's queue */
    __u64 blocked_ns;
    __u64 user_ns; /* these two are sampled by the tick */
    __u64 system_ns;
    __u32 sleeps;
    __u32 untimed_blocks;
};

/* Where a thread stands at one moment. */
struct trace_standing {
    __u64 at_ns;            /* 0 if nothing is known */
    __u64 task;             /* its address */
    __u64 waited_ns;        /* in all its life, without the wait that it is in */
    __u64 queued_since_ns;  /* 0 unless it waits for a CPU */
    __u64 blocked_since_ns; /* 0 unless it has blocked, and not run since */
    __u32 switches;
    __u32 user_share; /* of all its ticks, out of TRACE_WHOLE_SHARE */
};

/* One thread under one owner on one CPU in one round. It may have several entries, which add up.
 * Only as many readings are stored as the round is wide. */
struct trace_entry {
    __u64 start_ns;
    __u32 tid; /* 0 for the idle thread */
    __u32 pid;
    __u32 cpu;
    __u32 round;
    __u32 uid;
    __u8 exited;
    __u8 of_kernel;
    __u16 doubts;
    __u32 switches;
    __u32 mixed; /* slots that may hold a part of another thread's turn */
    __u64 cgroup;
    __u64 last_ns;
    __u64 busy_ns;
    __u64 unread_ns; /* the part of it that the hardware's readings leave out */
    __u64 comm[TRACE_NAME_SIZE / 8];
    __u64 process[TRACE_NAME_SIZE / 8];
    struct trace_times times;
    struct trace_standing standing;
    struct trace_reading readings[TRACE_SLOTS];
};

#define TRACE_ENTRY_BYTES(width)                                                                   \
    (__builtin_offsetof(struct trace_entry, readings) + (width) * sizeof(struct trace_reading))

/* Entries follow each other without gaps, so a page's last one overhangs. */
struct trace_page {
    __u64 words[(TRACE_PAGE_BYTES + sizeof(struct trace_entry)) / 8];
};

/* All that the scope did on one CPU in one round, whether or not it found room in an entry. */
struct trace_sum {
    __u64 busy_ns;
    __u64 idle_ns;
    __u64 unread_ns;
    __u64 switches;
    __u64 any_switches; /* also outside the scope */
    __u64 timed_switches;
    __u64 timed_ns;   /* without what is in the next */
    __u64 reading_ns; /* the hardware's readings that the budget has paid for */
    __u32 failed;     /* slots whose reading failed or went backwards */
    __u16 overflowed;
    __u16 doubts;
    __u32 mixed;   /* slots that may hold a part of an outsider's turn */
    __u32 crowded; /* its queue was too long to walk */
    struct trace_times times;
    struct trace_reading readings[TRACE_SLOTS];
};

struct trace_owner {
    __u64 cgroup;
    __u64 cgroup_address;
    __u32 uid;
};

/* See budget.bpf.h. */
struct trace_budget {
    __u64 paid_until_ns;
    __u64 resume_ns; /* the end of the pause */
    __u64 cost_ns;   /* of reading all the hardware's slots once */
    __u64 price_ns;  /* the time whose budget pays for that */
    __u32 readings;
    __u32 window;   /* readings left before the next pause may begin */
    __u16 edges;    /* readings left for this pause, at the scope's edge */
    __u16 promises; /* and around long turns */
    __u32 promised; /* the running turn is to be read at its end */
};

/* The turns since the hardware was last read, apart from the running one. */
struct trace_gap {
    __u64 began_ns;
    __u64 inside_ns; /* in the scope */
    __u32 turns;
    __u32 has_outsiders;
};

/* The running thread's accounts when it was last charged or got the CPU. */
struct trace_turn {
    __u64 task;
    __u64 waited_ns;
    __u64 user_ns;
    __u64 system_ns;
    __u64 sleeps;
    __u64 block_mark; /* of the block that came before the turn, or 0 */
};

/* The task that the CPU last went to or was charged for, and its accounts at that moment. */
struct trace_awaited {
    __u64 task;
    __u64 ran_ns;
    __u64 faults;
};

struct trace_cpu {
    __u32 watched;
    __u32 round; /* its low bit picks the sum, and the half of the pages */
    __u32 width;
    __u32 armed;    /* slots to read */
    __u32 stale;    /* slots that need a new baseline */
    __u32 turn;     /* counts the charges */
    __u32 position; /* of the entry that was last found */
    __u32 hardware; /* these four are slots of that kind; user space sets them before arming */
    __u32 migrations;
    __u32 faults;
    __u32 probes;
    __u32 settled;  /* slots that cannot change in this turn */
    __u32 skipped;  /* nothing was read at the last switch */
    __u32 storm;    /* short turns in a row, all outside the scope */
    __u32 misled;   /* a switch once went unreported, so `awaited` may not be who runs */
    __u32 switches; /* keeps step with the scheduler's own count */
    struct trace_awaited awaited;
    struct trace_budget budget;
    struct trace_gap gap;
    __u64 last_ns;
    struct trace_owner owner; /* of the running thread, at the last charge */
    __u64 scope_cgroup;
    __u64 timing;
    struct trace_turn before;
    struct trace_reading baselines[TRACE_SLOTS];
    struct trace_sum sums[2];
} __attribute__((aligned(64)));

/* Bytes handed out in each half. It goes on counting when the half is full. */
struct trace_fill {
    __u64 bytes[2];
};

/* The latest cgroups to be removed, since nothing else remembers their names. */
struct trace_removals {
    __u64 count;
    struct trace_removal {
        __u64 cgroup;
        __u64 parent;
        char name[256];
    } ring[TRACE_REMOVALS];
};

enum trace_scope {
    TRACE_EVERYTHING,
    TRACE_PROCESSES,
    TRACE_THREADS,
    TRACE_CGROUP,
};

/* One byte for each process or thread id. */
enum trace_membership {
    TRACE_OUTSIDER,
    TRACE_MEMBER,
    TRACE_MEMBER_AFTER_EXEC,
};

/* Fixed before loading, so that the verifier drops the code for other scopes. */
struct trace_settings {
    __u32 scope;
    __u32 in_pid_namespace;
    __u32 half_pages;
    __u32 index_mask;
    __u32 price;       /* of a nanosecond of reading, in TRACE_PRICE_UNITs; 0 without a budget */
    __u32 values_only; /* the kernel gives a program no counter's times */
    __u64 names[TRACE_SCOPE_NAMES][TRACE_NAME_SIZE / 8]; /* a process that takes one joins */
};

/* The first argument of a run that user space asks for on one CPU. */
enum trace_request {
    TRACE_NEXT_ROUND, /* then the round and its width */
    TRACE_ARM,        /* then `armed`; new slots start from zero */
    TRACE_INTRODUCE,  /* the caller's PID namespace is the one to report ids in */
    TRACE_SET_CLOCK,  /* returns whether the kernel accounts for waits */
    TRACE_LOOK_FOR,   /* then a task's address and start; it gets an entry if it waits */
};
