#include "countertop/event/selection.h"

#include "countertop/frame/names.h"

enum figure_kind config_figure(const struct perf_config *config)
{
    static const enum figure_kind figures[] = {
        [PERF_COUNT_SW_CPU_CLOCK] = FIGURE_BUSY,
        [PERF_COUNT_SW_TASK_CLOCK] = FIGURE_BUSY,
        [PERF_COUNT_SW_PAGE_FAULTS] = FIGURE_FAULTS,
        [PERF_COUNT_SW_CONTEXT_SWITCHES] = FIGURE_SWITCHES,
        [PERF_COUNT_SW_PAGE_FAULTS_MIN] = FIGURE_MINOR_FAULTS,
        [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = FIGURE_MAJOR_FAULTS,
    };

    if (config->type != PERF_TYPE_SOFTWARE || config->config >= COUNT_OF(figures) ||
        config->exclude_user || config->exclude_kernel)
        return FIGURE_NONE;
    return figures[config->config];
}

void selection_free(struct selection *selection)
{
    VECTOR_FREE(&selection->events);
    VECTOR_FREE(&selection->metrics);
    VECTOR_FREE(&selection->notes);
    arena_free(&selection->arena);
    selection->last_group = 0;
}

struct selected selection_find(const struct selection *selection, const char *name)
{
    struct name_search search = {.wanted = name};
    struct selected found = {0};

    VECTOR_FOR_EACH (event, &selection->events)
        if (name_search_offer(&search, event->label.name, event->label.title))
            found.event = event;
    VECTOR_FOR_EACH (metric, &selection->metrics)
        if (name_search_offer(&search, metric->label.name, metric->label.title))
            found = (struct selected){.metric = metric};
    return found;
}

void selection_number_repeat(const struct selection *selection, struct event_label *label,
                             struct arena *arena)
{
    struct repeat repeat = {.label = label};

    VECTOR_FOR_EACH (event, &selection->events)
        repeat_see(&repeat, event->label.name);
    VECTOR_FOR_EACH (metric, &selection->metrics)
        repeat_see(&repeat, metric->label.name);
    repeat_number(&repeat, arena);
}

void event_tell_moot_modifiers(const struct event_spec *spec, enum event_use use,
                               struct buffer *line)
{
    enum {
        LONG_ENOUGH = 200
    };

    if (!*spec->moot_modifiers[use] || line->length > LONG_ENOUGH)
        return;
    buffer_printf(line, "%s %s in %s",
                  line->length ? "," : "these modifiers have no effect:", spec->moot_modifiers[use],
                  spec->label.name);
    if (line->length > LONG_ENOUGH)
        buffer_printf(line, ", and so on");
}
