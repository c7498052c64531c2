#include "sampler/counter.h"

#include "countertop/base/macros.h"

bool counter_is_countable(const struct counter *counter)
{
    return counter->state == EVENT_ENABLED || counter->state == EVENT_DISABLED;
}

bool counter_is_software(const struct counter *counter)
{
    return counter->event_count && counter->events[0].pmu->role == PMU_SOFTWARE;
}

bool counter_is_confined(const struct counter *counter)
{
    return FIND(event, counter->events, counter->event_count, event->pmu->confined);
}

bool counter_follows_threads(const struct counter *counter)
{
    return counter->perf_works && !counter_is_confined(counter) &&
           !counter->events->config.after_exit;
}

const struct pmu_event *counter_event_on(const struct counter *counter, const struct pmu_unit *pmu)
{
    return FIND(event, counter->events, counter->event_count, event->pmu == pmu);
}

bool counter_covers(const struct counter *counter, int cpu)
{
    return FIND(event, counter->events, counter->event_count, pmu_unit_covers(event->pmu, cpu));
}

bool counter_same_event(const struct counter *a, const struct counter *b)
{
    if (a->event_count != b->event_count || a->figure != b->figure ||
        a->spec.label.scale != b->spec.label.scale)
        return false;
    for (size_t i = 0; i < a->event_count; i++)
        if (a->events[i].pmu != b->events[i].pmu ||
            !perf_same_event(&a->events[i].config, &b->events[i].config))
            return false;
    return true;
}

static enum figure_kind figure_of(const struct counter *counter)
{
    return counter_is_software(counter) ? config_figure(&counter->events->config) : FIGURE_NONE;
}

static bool make_events(struct hardware *hardware, struct counter *counter,
                        const struct event_spec *spec)
{
    counter->events = ARENA_NEW(&counter->arena, struct pmu_event, spec->encoding_count);
    for (size_t i = 0; counter->events && i < spec->encoding_count; i++) {
        const struct encoding *encoding = &spec->encodings[i];
        struct pmu_event *event = &counter->events[counter->event_count++];

        *event = (struct pmu_event){
            .counter = counter,
            .pmu = hardware_pmu(hardware, encoding, spec->per_package),
            .config = encoding->config,
            .leads = spec->must_lead || encoding->role == PMU_SHARED || encoding->config.pinned ||
                     encoding->config.exclusive,
        };
        /* Precision is a matter of sampling, and asking for it only makes counting fail. */
        event->config.precise_ip = 0;
        counter->spec.label.shared |= encoding->role == PMU_SHARED;
        if (!event->pmu)
            return false;
    }
    return counter->events;
}

struct counter *counter_new(struct hardware *hardware, const struct event_spec *spec)
{
    struct counter *counter = calloc(1, sizeof *counter);

    if (!counter)
        return NULL;
    counter->spec = *spec;
    counter->spec.label = event_label_copy(&counter->arena, &spec->label);
    counter->spec.encodings = NULL;
    counter->spec.reason = counter->spec.remedy = NULL;
    counter->state = spec->encoding_count || spec->label.figure || spec->state != EVENT_ENABLED
                         ? spec->state
                         : EVENT_UNSUPPORTED;
    error_fail(&counter->why, "%s", spec->reason ? spec->reason : "no PMU here has it");
    error_remedy(&counter->why, "%s", spec->remedy ? spec->remedy : "");
    if ((counter->state == EVENT_ENABLED && spec->encoding_count &&
         !make_events(hardware, counter, spec)) ||
        counter->arena.failed) {
        counter_free(counter);
        return NULL;
    }
    counter->figure = spec->label.figure
                          ?: counter_is_confined(counter) ? FIGURE_NONE
                                                          : figure_of(counter);
    return counter;
}

void counter_free(struct counter *counter)
{
    if (counter)
        arena_free(&counter->arena);
    free(counter);
}

struct counter *counters_find(const counter_list *counters, const char *name)
{
    VECTOR_FOR_EACH (counter, counters)
        if (strcmp((*counter)->spec.label.name, name) == 0)
            return *counter;
    return NULL;
}

bool counters_have(const counter_list *counters, const struct counter *counter)
{
    return VECTOR_FIND(item, counters, *item == counter);
}
