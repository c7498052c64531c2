/* Finds out whether the kernel will count an event, and in what form. */
#include <errno.h>

#include "countertop/kernel/trial.h"
#include "sampler/counter.h"

/* True unless the lane can never be counted. */
static bool probe_lane(struct rig *rig, struct lane *lane, const struct counter *leader)
{
    struct counter *counter = lane->counter;
    const struct lane *leading = leader ? counter_lane_on(leader, lane->pmu) : NULL;
    struct trial trial = {rig->kernel, &rig->access, lane->pmu->name,
                          .leader = leading ? &leading->config : NULL, .config = lane->config};

    /* With none of its CPUs online, only time will tell. */
    if (!rig_trial_target(rig, lane->pmu, rig_counts_on_cpus(rig), &trial.target))
        return true;

    const int fd = trial_open(&trial);
    if (fd < 0) {
        counter->why = trial.why;
        /* A shortage may pass, and until then the count is unknown, with a note. */
        if (trial.refusal == REFUSAL_RESOURCES)
            return true;
        counter->state = trial.refusal == REFUSAL_DENIED ? EVENT_DENIED : EVENT_UNSUPPORTED;
        lane->refused = true;
        return false;
    }
    /* The clocks run in the kernel too, whatever they are told. */
    counter->user_only |=
        trial.config.exclude_kernel != lane->config.exclude_kernel && !perf_is_clock(&lane->config);
    lane->config = trial.config;
    if (lane->config.type == PERF_TYPE_TRACEPOINT && counter->anchor_fd < 0) {
        counter->anchor_fd = fd;
        rig->descriptors++;
    } else {
        rig->kernel->close(fd);
    }
    if (!lane->leads && !leading && lane->pmu->role == PMU_CORE) {
        trial.leader = &perf_dummy;
        lane->leads = !trial_works(&trial) && trial.why.errnum == EINVAL;
    }
    return true;
}

void counter_probe(struct rig *rig, struct counter *counter, const struct counter *leader)
{
    size_t working = 0;

    if (rig->engine == ENGINE_PROC && counter_proc_figure(counter) != PROC_NONE)
        return;
    for (size_t i = 0; i < counter->lane_count; i++)
        working += probe_lane(rig, &counter->lanes[i], leader);
    if (working && rig->engine == ENGINE_PROC) {
        counter->state = EVENT_UNSUPPORTED;
        error_fail(&counter->why, "/proc has no such figure");
        error_remedy(&counter->why, "count a scope that perf is open to, with another engine");
    } else if (working) {
        counter->state = EVENT_ENABLED;
    }
}
