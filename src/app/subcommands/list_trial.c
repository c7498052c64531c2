#include "app/subcommands/list_trial.h"

#include <errno.h>

#include "countertop/base/file.h"
#include "countertop/kernel/machine.h"

enum {
    TRIAL_PERIOD = 1 << 16
};

struct attempt {
    struct perf_config config;
    const struct perf_config *leader; /* topdown's slots; or NULL */
    struct perf_target target;
    bool sampling;
};

bool trials_prepare(struct trials *out, struct error *err)
{
    *out = (struct trials){.access = access_read()};
    return machine_online_cpus(&out->online, err);
}

static int open_stopped(const struct perf_config *config, struct perf_target target, bool sampling)
{
    union perf_attr attr = perf_attr_from(config);

    attr.fields.disabled = true;
    if (sampling)
        attr.fields.sample_period = config->period ? config->period : TRIAL_PERIOD;
    return perf_open(&attr, target);
}

/* 0, or the errno. */
static int try_open(const struct attempt *attempt)
{
    struct perf_target target = attempt->target;

    if (attempt->leader) {
        struct perf_config leader = *attempt->leader;

        leader.exclude_kernel = attempt->config.exclude_kernel;
        target.group_fd = open_stopped(&leader, target, false);
        if (target.group_fd < 0)
            return -target.group_fd;
    }

    int fd = open_stopped(&attempt->config, target, attempt->sampling);
    const int errnum = fd < 0 ? -fd : 0;
    file_close(&fd);
    file_close(&target.group_fd);
    return errnum;
}

static struct verdict explain(const struct trials *trials, const struct attempt *attempt,
                              int errnum)
{
    static const enum outcome outcomes[] = {
        [REFUSAL_UNSUPPORTED] = OUTCOME_UNSUPPORTED,
        [REFUSAL_DENIED] = OUTCOME_DENIED,
        [REFUSAL_RESOURCES] = OUTCOME_BUSY,
        [REFUSAL_GONE] = OUTCOME_UNSUPPORTED,
    };
    struct verdict verdict = {.outcome = OUTCOME_WORKS};

    if (errnum)
        verdict.outcome = outcomes[access_explain(&trials->access, &attempt->config,
                                                  attempt->target, errnum, &verdict.why)];
    return verdict;
}

/* Without privilege, one's own processes may still be counted, at least in user mode. */
static struct verdict try_with_less(const struct trials *trials, struct attempt attempt,
                                    struct verdict denial)
{
    attempt.target.pid = 0;

    int errnum = try_open(&attempt);
    if (errnum == EACCES && access_counts_in_user_mode(&attempt.config)) {
        attempt.config.exclude_kernel = attempt.config.exclude_hv = true;
        errnum = try_open(&attempt);
    }
    if (errnum == EINVAL) /* it cannot leave the kernel out */
        return denial;
    if (errnum)
        return explain(trials, &attempt, errnum);
    denial.outcome = OUTCOME_PARTLY;
    error_context(&denial.why, attempt.config.exclude_kernel
                                   ? "only your own processes, in user mode"
                                   : "only your own processes");
    return denial;
}

static struct verdict try_encoding(struct trials *trials, const struct encoding *encoding,
                                   const struct perf_config *leader, bool sampling)
{
    const bool is_tracepoint = encoding->config.type == PERF_TYPE_TRACEPOINT;
    struct cpuset cpus = trials->online;

    if (is_tracepoint && trials->tried_tracepoint)
        return trials->tracepoint;
    if (encoding->cpus)
        cpuset_intersect(&cpus, encoding->cpus);

    const struct attempt attempt = {
        .config = encoding->config,
        .leader = leader,
        .target = {.pid = -1, .cpu = MAX(cpuset_next(&cpus, -1), 0), .group_fd = -1},
        .sampling = sampling,
    };
    struct verdict verdict = explain(trials, &attempt, try_open(&attempt));
    if (verdict.outcome == OUTCOME_DENIED && encoding->role != PMU_SHARED)
        verdict = try_with_less(trials, attempt, verdict);
    if (is_tracepoint) {
        trials->tried_tracepoint = true;
        trials->tracepoint = verdict;
    }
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
