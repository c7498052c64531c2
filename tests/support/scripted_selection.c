/* Events and metrics for the scripted kernel, as the resolver would give them. */
#include <stdlib.h>

#include "support/script_state.h"

enum {
    MOST_ENCODINGS = 2
};

struct event_spec *script_add_event(struct selection *selection, const char *name,
                                    enum script_pmu pmu, uint64_t config)
{
    const bool has_two = pmu == SCRIPT_BOX || (pmu == SCRIPT_CORE && script_has_two_core_types());
    struct event_spec spec = {
        .label = {.name = arena_strdup(&selection->arena, name), .scale = 1},
        .encodings = ARENA_NEW(&selection->arena, struct encoding, MOST_ENCODINGS),
        .encoding_count = has_two ? 2 : 1,
    };

    for (uint32_t i = 0; spec.encodings && i < spec.encoding_count; i++) {
        const uint32_t type = pmu + i;
        const struct cpuset cpus = script_cpus_of(type);
        struct encoding *encoding = &spec.encodings[i];

        *encoding = (struct encoding){.pmu = "tracepoint", .config = {type, .config = config}};
        if (type >= SCRIPT_CORE) {
            encoding->pmu = script_pmu_names[type - SCRIPT_CORE];
            encoding->role = type >= SCRIPT_BOX ? PMU_SHARED : PMU_CORE;
            encoding->cpus = arena_copy(&selection->arena, &cpus, 1, sizeof cpus);
        }
    }
    if (selection->arena.failed || !VECTOR_PUSH(&selection->events, spec))
        abort();
    return &selection->events.items[selection->events.count - 1];
}

void script_add_ratio(struct selection *selection, const char *name, const char *a, const char *b)
{
    const char *const inputs[] = {a, b};
    const struct metric_spec spec = {
        .label = {name, .formula = arena_printf(&selection->arena, "%s / %s", a, b)},
        .inputs = arena_copy(&selection->arena, (const void *)inputs, 2, sizeof *inputs),
        .input_count = 2,
        .after_events = (uint32_t)selection->events.count,
    };

    if (selection->arena.failed || !VECTOR_PUSH(&selection->metrics, spec))
        abort();
}
