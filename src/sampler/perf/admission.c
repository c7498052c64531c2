#include "sampler/perf/admission.h"

#include <errno.h>

#include "countertop/kernel/trial.h"

/* True unless the event can never be counted. */
static bool try_event(const struct admission *admission, struct pmu_event *event,
                      const struct counter *leader)
{
    struct counter *counter = event->counter;
    const struct pmu_event *leading = leader ? counter_event_on(leader, event->pmu) : NULL;
    struct trial trial = {admission->files->kernel, &admission->files->access, event->pmu->name,
                          .leader = leading ? &leading->config : NULL, .config = event->config};

    /* With none of its CPUs online, only time will tell. */
    if (!hardware_trial_target(admission->hardware, admission->scope, event->pmu,
                               admission->on_cpus, &trial.target))
        return true;

    const int fd = trial_open(&trial);
    if (fd < 0) {
        counter->why = trial.why;
        /* A shortage may pass, and until then the count is unknown, with a note. */
        if (trial.refusal == REFUSAL_RESOURCES)
            return true;
        counter->state = trial.refusal == REFUSAL_DENIED ? EVENT_DENIED : EVENT_UNSUPPORTED;
        event->refused = true;
        return false;
    }
    /* The clocks run in the kernel too, whatever they are told. */
    counter->user_only |= trial.config.exclude_kernel != event->config.exclude_kernel &&
                          !perf_is_clock(&event->config);
    event->config = trial.config;
    perf_files_anchor(admission->files, &event->config, fd);
    if (!event->leads && !leading && event->pmu->role == PMU_CORE) {
        trial.leader = &perf_dummy;
        event->leads = !trial_works(&trial) && trial.why.errnum == EINVAL;
    }
    return true;
}

void admission_try(const struct admission *admission, struct counter *counter,
                   const struct counter *leader)
{
    for (size_t i = 0; i < counter->event_count; i++)
        counter->perf_works |= try_event(admission, &counter->events[i], leader);
    if (counter->perf_works)
        counter->state = EVENT_ENABLED;
}
