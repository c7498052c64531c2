#include "app/subcommands/list_trial.h"

#include <unistd.h>

#include "countertop/kernel/machine.h"
#include "countertop/kernel/trial.h"

enum {
    TRIAL_PERIOD = 1 << 16
};

bool trials_prepare(struct trials *out, struct error *err)
{
    *out = (struct trials){.access = access_read()};
    return machine_online_cpus(&out->online, err);
}

static struct verdict try_once(struct trial *trial)
{
    static const enum outcome outcomes[] = {
        [REFUSAL_UNSUPPORTED] = OUTCOME_UNSUPPORTED,
        [REFUSAL_DENIED] = OUTCOME_DENIED,
        [REFUSAL_RESOURCES] = OUTCOME_BUSY,
        [REFUSAL_GONE] = OUTCOME_UNSUPPORTED,
    };
    const int fd = trial_open(trial);

    if (fd >= 0)
        close(fd);
    return (struct verdict){fd < 0 ? outcomes[trial->refusal] : OUTCOME_WORKS, trial->why};
}

/* Without privilege, one's own processes may still be counted, at least in user mode. */
static struct verdict try_on_ourselves(struct trial *trial, struct verdict denial)
{
    trial->target.pid = 0;

    const struct verdict own = try_once(trial);
    if (own.outcome != OUTCOME_WORKS)
        return own;
    denial.outcome = OUTCOME_PARTLY;
    error_context(&denial.why, trial->config.exclude_kernel
                                   ? "only your own processes, in user mode"
                                   : "only your own processes");
    return denial;
}

static struct verdict try_encoding(struct trials *trials, const struct encoding *encoding,
                                   const struct perf_config *leader, bool sampling)
{
    const bool is_tracepoint = encoding->config.type == PERF_TYPE_TRACEPOINT;
    struct cpuset cpus = trials->online;

    if (is_tracepoint && trials->tracepoints[encoding->config.system_call].tried)
        return trials->tracepoints[encoding->config.system_call].verdict;
    if (encoding->cpus)
        cpuset_intersect(&cpus, encoding->cpus);

    struct trial trial = {
        .kernel = &linux_kernel,
        .access = &trials->access,
        .pmu = encoding->pmu,
        .target = {.pid = -1, .cpu = MAX(cpuset_next(&cpus, -1), 0), .group_fd = -1},
        .leader = leader,
        .config = encoding->config,
        .attr = perf_attr_from(&encoding->config),
    };

    trial.attr.fields.sample_period = sampling ? encoding->config.period ?: TRIAL_PERIOD : 0;

    struct verdict verdict = try_once(&trial);
    if (verdict.outcome == OUTCOME_DENIED && encoding->role != PMU_SHARED)
        verdict = try_on_ourselves(&trial, verdict);
    if (verdict.outcome == OUTCOME_DENIED && !sampling && config_figure(&encoding->config)) {
        verdict.outcome = OUTCOME_PARTLY;
        error_context(&verdict.why, "only from /proc, which misses short threads");
    }
    if (is_tracepoint)
        trials->tracepoints[encoding->config.system_call] = (struct past_trial){true, verdict};
    return verdict;
}

/* Keeps the first reason. Whatever works beside something that does not, works partly. */
static void combine(struct verdict *whole, const struct verdict *part, bool first)
{
    const bool any_works = whole->outcome <= OUTCOME_PARTLY || part->outcome <= OUTCOME_PARTLY;

    if (first || whole->outcome == OUTCOME_WORKS)
        *whole = *part;
    if (!first && any_works && whole->outcome != OUTCOME_WORKS)
        whole->outcome = OUTCOME_PARTLY;
}

static const struct perf_config *leader_of(const struct selection *selection,
                                           const struct event_spec *event,
                                           const struct encoding *encoding)
{
    VECTOR_FOR_EACH (other, &selection->events)
        if (other != event && other->must_lead && other->group == event->group &&
            other->encodings[0].config.type == encoding->config.type)
            return &other->encodings[0].config;
    return NULL;
}

static struct verdict try_event(struct trials *trials, const struct selection *selection,
                                const struct event_spec *event, bool sampling)
{
    struct verdict verdict = {.outcome = OUTCOME_WORKS};

    if (event->state != EVENT_ENABLED) {
        verdict.outcome = event->state == EVENT_DENIED         ? OUTCOME_DENIED
                          : event->state == EVENT_UNAUTHORIZED ? OUTCOME_UNAUTHORIZED
                                                               : OUTCOME_UNSUPPORTED;
        error_fail(&verdict.why, "%s", event->reason ? event->reason : "");
        error_remedy(&verdict.why, "%s", event->remedy ? event->remedy : "");
        return verdict;
    }

    /* Boxes are alike; core types are not. */
    const size_t count =
        event->label.shared ? MIN(event->encoding_count, 1) : event->encoding_count;
    for (size_t i = 0; i < count; i++) {
        const struct encoding *encoding = &event->encodings[i];
        const struct verdict part =
            try_encoding(trials, encoding, leader_of(selection, event, encoding), sampling);

        combine(&verdict, &part, i == 0);
    }
    return verdict;
}

struct verdict trials_run(struct trials *trials, const struct selection *selection, bool sampling)
{
    struct verdict verdict = {.outcome = OUTCOME_UNSUPPORTED};

    error_fail(&verdict.why, "%s",
               selection->notes.count > 0 ? selection->notes.items[0]
                                          : "this machine has none of its events");
    VECTOR_FOR_EACH (event, &selection->events) {
        const struct verdict part = try_event(trials, selection, event, sampling);

        combine(&verdict, &part, event == selection->events.items);
    }
    return verdict;
}
