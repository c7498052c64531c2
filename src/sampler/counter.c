#include "countertop/sampler/counter.h"

#include <errno.h>

#include "countertop/sampler/group.h"

bool counter_is_countable(const struct counter *counter)
{
    return counter->state == EVENT_ENABLED || counter->state == EVENT_DISABLED;
}

bool counter_is_software(const struct counter *counter)
{
    return counter->lane_count && counter->lanes[0].pmu->role == PMU_SOFTWARE;
}

bool counter_covers(const struct counter *counter, int cpu)
{
    for (size_t i = 0; i < counter->lane_count; i++)
        if (pmu_unit_covers(counter->lanes[i].pmu, cpu))
            return true;
    return false;
}

static bool same_lane(const struct lane *a, const struct lane *b)
{
    const union perf_attr first = perf_attr_from(&a->config);
    const union perf_attr second = perf_attr_from(&b->config);

    return a->pmu == b->pmu && memcmp(first.words, second.words, sizeof first.words) == 0;
}

bool counter_same_event(const struct counter *a, const struct counter *b)
{
    if (a->lane_count != b->lane_count || a->spec.label.scale != b->spec.label.scale)
        return false;
    for (size_t i = 0; i < a->lane_count; i++)
        if (!same_lane(&a->lanes[i], &b->lanes[i]))
            return false;
    return true;
}

enum proc_figure counter_proc_figure(const struct counter *counter)
{
    static const enum proc_figure figures[] = {
        [PERF_COUNT_SW_CPU_CLOCK] = PROC_BUSY,
        [PERF_COUNT_SW_TASK_CLOCK] = PROC_BUSY,
        [PERF_COUNT_SW_PAGE_FAULTS] = PROC_FAULTS,
        [PERF_COUNT_SW_CONTEXT_SWITCHES] = PROC_SWITCHES,
        [PERF_COUNT_SW_PAGE_FAULTS_MIN] = PROC_MINOR_FAULTS,
        [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = PROC_MAJOR_FAULTS,
    };
    const struct perf_config *config =
        counter_is_software(counter) ? &counter->lanes->config : NULL;

    if (!config || config->type != PERF_TYPE_SOFTWARE || config->config >= COUNT_OF(figures) ||
        config->exclude_user || config->exclude_kernel)
        return PROC_NONE;
    return figures[config->config];
}

static int try_lane(struct rig *rig, struct lane *lane, struct perf_target target, bool with_dummy)
{
    struct group group;
    int result = group_open(&group, rig, (struct group_setup){.target = target}, with_dummy);

    if (result == 0)
        result = group_add(&group, rig, lane);
    if (result == 0 && !with_dummy && lane->config.type == PERF_TYPE_TRACEPOINT &&
        lane->counter->anchor_fd < 0) {
        lane->counter->anchor_fd = group.members.items[0].fd;
        group.members.count = 0;
    }
    group_close(&group, rig);
    return result;
}

static bool is_clock(const struct perf_config *config)
{
    return config->type == PERF_TYPE_SOFTWARE && (config->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                  config->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Leaves out the kernel if only privilege is in the way, and the rest still means something. */
static bool try_user_mode(struct rig *rig, struct lane *lane, struct perf_target target,
                          int *result)
{
    struct lane narrowed = *lane;

    if ((*result != -EACCES && *result != -EPERM) || lane->config.exclude_user ||
        lane->config.exclude_kernel || !access_counts_in_user_mode(&lane->config))
        return false;
    narrowed.config.exclude_kernel = narrowed.config.exclude_hv = true;

    const int second = try_lane(rig, &narrowed, target, false);
    if (second == -ENOENT)
        *result = second;
    if (second != 0)
        return false;
    *lane = narrowed;
    /* The clocks run in the kernel too, whatever they are told. */
    lane->counter->user_only = !is_clock(&lane->config);
    return true;
}

/* True unless the lane can never be counted. */
static bool probe_lane(struct rig *rig, struct lane *lane)
{
    struct counter *counter = lane->counter;
    struct perf_target target;

    /* With none of its CPUs online, only time will tell. */
    if (!rig_trial_target(rig, lane->pmu, rig_counts_on_cpus(rig), &target))
        return true;

    int result = try_lane(rig, lane, target, false);
    if (result == 0 || try_user_mode(rig, lane, target, &result)) {
        if (!lane->leads && lane->pmu->role == PMU_CORE)
            lane->leads = try_lane(rig, lane, target, true) == -EINVAL;
        return true;
    }

    const enum refusal refusal =
        access_explain(&rig->access, &lane->config, target, -result, &counter->why);
    /* A shortage may pass, and until then the count is unknown, with a note. */
    if (refusal == REFUSAL_RESOURCES)
        return true;
    counter->state = refusal == REFUSAL_DENIED ? EVENT_DENIED : EVENT_UNSUPPORTED;
    return false;
}

static void probe(struct rig *rig, struct counter *counter)
{
    size_t working = 0;

    if (rig->engine == ENGINE_PROC && counter_proc_figure(counter) != PROC_NONE)
        return;
    /* A core type may lack the event. A box that fails stays, to show that the sum is short. */
    for (size_t i = 0; i < counter->lane_count; i++) {
        if (probe_lane(rig, &counter->lanes[i]))
            working++;
        else if (!counter->spec.label.shared)
            counter->lanes[i--] = counter->lanes[--counter->lane_count];
    }
    if (working && rig->engine == ENGINE_PROC) {
        counter->state = EVENT_UNSUPPORTED;
        error_fail(&counter->why, "/proc has no such figure");
        error_remedy(&counter->why, "count a scope that perf is open to, with another engine");
    } else if (working) {
        counter->state = EVENT_ENABLED;
    }
}

static bool make_lanes(struct rig *rig, struct counter *counter, const struct event_spec *spec)
{
    counter->lanes = ARENA_NEW(&counter->arena, struct lane, spec->encoding_count);
    for (size_t i = 0; counter->lanes && i < spec->encoding_count; i++) {
        const struct encoding *encoding = &spec->encodings[i];
        struct lane *lane = &counter->lanes[counter->lane_count++];

        *lane = (struct lane){
            .counter = counter,
            .pmu = rig_pmu(rig, encoding, spec->per_package),
            .config = encoding->config,
            .leads = spec->must_lead || encoding->role == PMU_SHARED || encoding->config.pinned ||
                     encoding->config.exclusive,
        };
        /* Precision is a matter of sampling, and asking for it only makes counting fail. */
        lane->config.precise_ip = 0;
        counter->spec.label.shared |= encoding->role == PMU_SHARED;
        if (!lane->pmu)
            return false;
    }
    return counter->lanes;
}

struct counter *counter_new(struct rig *rig, const struct event_spec *spec)
{
    struct counter *counter = calloc(1, sizeof *counter);

    if (!counter)
        return NULL;
    counter->spec = *spec;
    counter->spec.label = event_label_copy(&counter->arena, &spec->label);
    counter->spec.encodings = NULL;
    counter->spec.reason = counter->spec.remedy = NULL;
    counter->anchor_fd = -1;
    counter->slot = counter->filled_slot = counter->published_slot = NOT_SPLIT;
    counter->places = ARENA_NEW(&counter->arena, struct standing, (size_t)rig->cpu_limit);
    counter->state =
        spec->encoding_count || spec->state != EVENT_ENABLED ? spec->state : EVENT_UNSUPPORTED;
    error_fail(&counter->why, "%s", spec->reason ? spec->reason : "no PMU here has it");
    error_remedy(&counter->why, "%s", spec->remedy ? spec->remedy : "");

    if (counter->state == EVENT_ENABLED && make_lanes(rig, counter, spec))
        probe(rig, counter);
    else if (counter->state == EVENT_ENABLED)
        counter->arena.failed = true;
    if (!counter->arena.failed && !rig->out_of_memory)
        return counter;
    counter_free(rig, counter);
    return NULL;
}

void counter_free(struct rig *rig, struct counter *counter)
{
    if (!counter)
        return;
    if (counter->anchor_fd >= 0) {
        rig->kernel->close(counter->anchor_fd);
        rig->descriptors--;
    }
    arena_free(&counter->arena);
    free(counter);
}
