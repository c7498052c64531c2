#include "sampler/counter.h"

bool counter_is_countable(const struct counter *counter)
{
    return counter->state == EVENT_ENABLED || counter->state == EVENT_DISABLED;
}

bool counter_is_software(const struct counter *counter)
{
    return counter->lane_count && counter->lanes[0].pmu->role == PMU_SOFTWARE;
}

const struct lane *counter_lane_on(const struct counter *counter, const struct pmu_unit *pmu)
{
    for (size_t i = 0; i < counter->lane_count; i++)
        if (counter->lanes[i].pmu == pmu)
            return &counter->lanes[i];
    return NULL;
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

struct counter *counter_new(struct rig *rig, const struct event_spec *spec,
                            const struct counter *leader)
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
        counter_probe(rig, counter, leader);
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
