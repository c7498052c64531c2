/* What one or more runs counted: for each time, event and metric, its mean and its spread, over the
 * whole scope and in each part of it. `stat` prints one, and `diff` compares two. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/hashmap.h"
#include "countertop/base/string_pool.h"
#include "countertop/base/vector.h"
#include "countertop/frame/listing.h"
#include "countertop/summary/moments.h"

#define ELAPSED_NAME     "elapsed"
#define USER_NAME        "user"
#define SYSTEM_NAME      "system"
#define CPU_TIME_NAME    "cpu-time"
#define UTILISATION_NAME "CPUs-utilized"

/* One quantity in one place, over the runs that gave it a value. */
struct figure {
    struct moments moments;
    enum quality quality;
    bool no_activity;
    double enabled_ns; /* these two are sums over the runs */
    double running_ns;
};

enum quantity_kind {
    QUANTITY_TIME,
    QUANTITY_EVENT,
    QUANTITY_METRIC,
    QUANTITY_KIND_COUNT,
};
extern const char *const quantity_kind_names[QUANTITY_KIND_COUNT];

struct quantity {
    enum quantity_kind kind;
    const char *name;
    const char *unit;
    const char *reason;   /* for a state other than enabled; else "" */
    const char *of_event; /* the first that a metric reads; else "" */
    enum event_state state;
    bool user_only;
    bool model;
    bool level;
    bool syscall; /* an event of --syscalls: see summary/syscalls.h */
    struct figure whole;
    VECTOR(double) values; /* of each run; NAN where it had none */
};

/* A row of a listing, known from run to run by its kind, id and name. */
struct part {
    enum entry_kind kind;
    int64_t id;
    const char *name;
    uint32_t members; /* the CPUs or threads that it first stood for */
};

/* It owns all its texts. */
struct summary {
    struct string_pool texts;
    const char *host;
    const char *scope;
    const char *command; /* "" if there was none */
    const char *engine;
    bool per_second; /* times and events are rates */
    uint64_t runs;
    uint64_t failed_runs;
    VECTOR(struct quantity) quantities;
    VECTOR(struct part) parts;
    VECTOR(const char *) notes;

    struct hashmap quantity_index, part_index, figures;
    bool failed; /* memory ran out: check once, at the end */
};

void summary_init(struct summary *summary);
void summary_free(struct summary *summary);

/* Which numbers of a frame make a run. */
enum run_basis {
    RUN_TOTALS,
    RUN_INTERVAL,
    RUN_RATES,
};

struct run {
    const struct frame *frame; /* a key frame, for RUN_TOTALS */
    enum run_basis basis;
    bool raw;
    double elapsed, user, system; /* in seconds; NAN if unknown */
    const struct frame *calls;    /* one whose interval is the run, for its system calls; or NULL */

    /* Programs, which are the threads of one name, are always parts. These two add others. */
    const enum cpu_grouping *cpus_by;
    const enum thread_grouping *threads_by;
};

void summary_add_run(struct summary *summary, const struct run *run);
/* Gives one run the spread of the stretches that it was cut into, where there are so many. */
void summary_take_spread(struct summary *summary, const struct summary *stretches, uint64_t fewest);
/* Unless it has been said. */
void summary_add_note(struct summary *summary, const char *note);

/* Counts that a program was missing from a run as 0. Absent if it never had that quantity. */
struct figure summary_figure(const struct summary *summary, size_t part, size_t quantity);

/* All three give an index, or -1. The last takes what a user writes: a name or an alias. */
ptrdiff_t summary_find_part(const struct summary *summary, const struct part *like);
ptrdiff_t summary_find_quantity(const struct summary *summary, enum quantity_kind kind,
                                const char *name);
ptrdiff_t summary_find_named(const struct summary *summary, const char *name);

/* "cpu", "thread", "program"... */
const char *part_kind_name(enum entry_kind kind);
