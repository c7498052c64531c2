/* A thread's figures as /proc gives them, and what their change between two looks amounts to. */
#pragma once

#include "sampler/providers/provider.h"

/* Zeroed, there has been no look; that also does for the birth of a thread. */
struct task_figures {
    uint64_t values[FIGURE_COUNT];
    uint64_t turns; /* 0 if the kernel keeps no account of waits */
    uint64_t at_ns;
    uint64_t advance_ns; /* counted already, of the wait that it is in */
    char state;
};

/* `schedule` is zeroed if it could not be read. */
bool task_figures_read(struct task_figures *out, struct task_id task,
                       const struct task_schedule *schedule, struct task_stat *stat,
                       uint64_t now_ns);

/* The slots of the counters that no perf event counts. */
uint32_t task_figures_slots(const struct slots *slots);

/* Whether a thread that has not run needs a look, since it may be waiting. It is one of `count`,
 * and `turn` goes up by one from thread to thread and from interval to interval. */
bool task_figures_are_due(const struct task_figures *figures, const struct slots *slots,
                          uint64_t turn, size_t count);
/* Whether a thread that has not run has a wait to report. */
bool task_figures_show_a_wait(const struct task_figures *before, const struct task_figures *now,
                              const struct slots *slots);

/* Comes after the share has been given the `busy_ns` between the looks. */
void task_figures_report(const struct task_figures *before, struct task_figures *now,
                         const struct slots *slots, struct share *share, uint64_t busy_ns);
