/* /proc adds a wait to its figure only when it is over, and has no figure for blocks. But a thread
 * that is in the same state at two looks, and has not run between them, was in it all that time. */
#include "sampler/providers/task_figures.h"

enum {
    RESTING_LOOKS = 128 /* in an interval */
};

bool task_figures_read(struct task_figures *out, struct task_id task,
                       const struct task_schedule *schedule, struct task_stat *stat,
                       uint64_t now_ns)
{
    struct task_status status;

    if (!procfs_task_stat(task, stat) || !procfs_task_status(task.tid, &status))
        return false;
    *out = (struct task_figures){
        .values[FIGURE_BUSY] = schedule->turns ? schedule->busy_ns : stat->busy_ns,
        .values[FIGURE_FAULTS] = stat->minor_faults + stat->major_faults,
        .values[FIGURE_MINOR_FAULTS] = stat->minor_faults,
        .values[FIGURE_MAJOR_FAULTS] = stat->major_faults,
        .values[FIGURE_SWITCHES] = status.switches,
        .values[FIGURE_VOLUNTARY_SWITCHES] = status.sleeps,
        .values[FIGURE_INVOLUNTARY_SWITCHES] = status.switches - status.sleeps,
        .values[FIGURE_USER_TIME] = stat->user_ns,
        .values[FIGURE_SYSTEM_TIME] = stat->busy_ns - stat->user_ns,
        .values[FIGURE_RUNQUEUE_TIME] = schedule->waited_ns,
        .turns = schedule->turns,
        .at_ns = now_ns,
        .state = stat->state,
    };
    return true;
}

uint32_t task_figures_slots(const struct slots *slots)
{
    uint32_t mask = 0;

    for (uint32_t slot = 0; slot < MAX_SPLIT_EVENTS; slot++)
        if (slots->owners[slot] && !slots->owners[slot]->perf_works)
            mask |= 1U << slot;
    return mask;
}

static bool wants(const struct slots *slots, enum figure_kind figure)
{
    return ARRAY_FIND(owner, slots->owners, *owner && (*owner)->figure == figure);
}

/* One that is on a CPU has had a turn more than it has ended. */
static bool is_queued(const struct task_figures *figures)
{
    return figures->state == 'R' && figures->turns <= figures->values[FIGURE_SWITCHES];
}

static bool is_blocked(const struct task_figures *figures)
{
    return figures->state == 'D';
}

bool task_figures_are_due(const struct task_figures *figures, const struct slots *slots,
                          uint64_t turn, size_t count)
{
    return (is_queued(figures) || is_blocked(figures) || turn % (count / RESTING_LOOKS + 1) == 0) &&
           (wants(slots, FIGURE_RUNQUEUE_TIME) || wants(slots, FIGURE_BLOCKED_TIME));
}

bool task_figures_show_a_wait(const struct task_figures *before, const struct task_figures *now,
                              const struct slots *slots)
{
    return (is_queued(now) && wants(slots, FIGURE_RUNQUEUE_TIME)) ||
           ((is_blocked(before) || is_blocked(now)) && wants(slots, FIGURE_BLOCKED_TIME));
}

static uint64_t growth(const struct task_figures *before, const struct task_figures *now,
                       enum figure_kind figure)
{
    return now->values[figure] - MIN(now->values[figure], before->values[figure]);
}

static bool has_run(const struct task_figures *before, const struct task_figures *now)
{
    return growth(before, now, FIGURE_SWITCHES) || growth(before, now, FIGURE_BUSY);
}

/* A thread's first look may come after the reading that finds it has begun. */
static uint64_t time_between(const struct task_figures *before, const struct task_figures *now)
{
    return now->at_ns - MIN(now->at_ns, before->at_ns);
}

struct amount {
    uint64_t value;
    bool partial;
};

static struct amount time_queued(const struct task_figures *before, struct task_figures *now)
{
    const uint64_t elapsed_ns = time_between(before, now);
    const uint64_t ended_ns = growth(before, now, FIGURE_RUNQUEUE_TIME);
    const uint64_t news_ns = ended_ns - MIN(ended_ns, before->advance_ns);

    if (is_queued(before) && is_queued(now) && !has_run(before, now)) {
        now->advance_ns =
            before->advance_ns + elapsed_ns - MIN(ended_ns, before->advance_ns + elapsed_ns);
        return (struct amount){elapsed_ns, false};
    }
    /* The start of a wait that no look saw belongs to an interval that is past. */
    return (struct amount){MIN(news_ns, elapsed_ns),
                           is_queued(now) || news_ns > elapsed_ns || !now->turns};
}

static struct amount time_blocked(const struct task_figures *before, const struct task_figures *now)
{
    if (is_blocked(before) && is_blocked(now) && !has_run(before, now))
        return (struct amount){time_between(before, now), false};
    return (struct amount){0, is_blocked(before) || is_blocked(now) ||
                                  growth(before, now, FIGURE_VOLUNTARY_SWITCHES)};
}

/* By the ticks between the looks; failing that, by all that it has had. */
static uint64_t time_in_user_mode(const struct task_figures *before, const struct task_figures *now,
                                  uint64_t busy_ns)
{
    uint64_t user_ns = growth(before, now, FIGURE_USER_TIME);
    uint64_t system_ns = growth(before, now, FIGURE_SYSTEM_TIME);

    if (!user_ns && !system_ns) {
        user_ns = now->values[FIGURE_USER_TIME];
        system_ns = now->values[FIGURE_SYSTEM_TIME];
    }
    return system_ns ? (uint64_t)((double)busy_ns * (double)user_ns / (double)(user_ns + system_ns))
                     : busy_ns;
}

void task_figures_report(const struct task_figures *before, struct task_figures *now,
                         const struct slots *slots, struct share *share, uint64_t busy_ns)
{
    const struct amount queued = time_queued(before, now);
    const uint64_t user_ns = time_in_user_mode(before, now, busy_ns);

    FOR_EACH_SLOT (slot, task_figures_slots(slots)) {
        const enum figure_kind figure = slots->owners[slot]->figure;
        struct amount amount = {growth(before, now, figure), false};

        if (figure == FIGURE_RUNQUEUE_TIME) {
            amount = queued;
        } else if (figure == FIGURE_BLOCKED_TIME) {
            amount = time_blocked(before, now);
        } else if (figure == FIGURE_USER_TIME || figure == FIGURE_SYSTEM_TIME) {
            amount.value = figure == FIGURE_USER_TIME ? user_ns : busy_ns - user_ns;
            share->rough |= busy_ns ? 1U << slot : 0;
        }
        share_add(share, slot, (struct reading){amount.value, busy_ns, busy_ns});
        share->partial |= amount.partial ? 1U << slot : 0;
    }
}
