/* The counters on one thread, under `tasks`. */
#pragma once

#include <stdbool.h>

#include "sampler/identity/known_thread.h"
#include "sampler/perf/starvation.h"
#include "sampler/providers/provider.h"
#include "sampler/providers/task_figures.h"

/* There is one post, or with -C one for each CPU. */
struct post {
    struct group clock; /* a lone dummy, which runs whenever the thread does */
    struct open_groups open;
    uint64_t elsewhere_ns; /* by the clock, when those were last read */
};

struct thread_watch {
    const struct provider_setup *with;
    struct known_thread known;
    struct task_figures figures; /* while some counter needs them */
    bool late;                   /* it had been running unwatched */
    bool cut_off;                /* it lives on without our counters */
    bool leaving;                /* it began to exit with our counters on */
    uint64_t checked_busy_ns;    /* by /proc and by our clock, when the two were last compared */
    uint64_t checked_clock_ns;
    size_t post_count;
    struct post posts[];
};

/* Opens only its clocks. On failure `*result` is a negative errno. */
struct thread_watch *thread_watch_open(const struct provider_setup *with, struct task_id task,
                                       bool from_exec, int *result);
/* Accepts NULL. */
void thread_watch_close(struct thread_watch *watch);

/* What these three read goes into the activity. */
void thread_watch_apply(struct thread_watch *watch, const struct plan *plan);
void thread_watch_prune(struct thread_watch *watch, const struct plan *plan);
/* One that has ended is marked so in `known`. With
 * `thorough` it asks /proc even about a thread that seems not to have run. */
void thread_watch_read(struct thread_watch *watch, bool thorough, bool may_wait);

/* Whether a counter's enabled time there includes time on CPUs that it was not meant for. */
bool thread_watch_is_confined(const struct provider_setup *with, const struct pmu_unit *pmu);
