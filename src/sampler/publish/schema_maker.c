#include "sampler/publish/schema_maker.h"

#include <sys/utsname.h>

#include "countertop/frame/metric.h"

static void describe_machine(struct schema *schema, const struct provider_setup *with)
{
    struct arena *arena = &schema->arena;
    const struct topology *topology = &with->hardware->topology;
    struct utsname system = {0};
    AUTO(buffer_free) struct buffer scope = {0};
    const char *type = NULL;

    uname(&system);
    schema->host = schema_copy_text(arena, system.nodename);
    schema->kernel = schema_copy_text(arena, system.release);
    scope_describe(with->scope, &scope);
    schema->scope = schema_copy_text(arena, buffer_text(&scope));
    arena->failed |= scope.failed;

    schema->topology.cpus =
        arena_copy(arena, topology->cpus, topology->count, sizeof *topology->cpus);
    schema->topology.count = schema->topology.cpus ? topology->count : 0;
    FOR_EACH (place, schema->topology.cpus, schema->topology.count) {
        if (!type || strcmp(type, place->type) != 0)
            type = schema_copy_text(arena, place->type);
        place->type = type;
    }
}

static void describe_events(struct schema *schema, const struct roster *roster,
                            const struct slots *slots)
{
    struct arena *arena = &schema->arena;

    schema->events = ARENA_NEW(arena, struct event_info, roster->counters.count);
    for (size_t i = 0; schema->events && i < roster->counters.count; i++) {
        const struct counter *counter = roster->counters.items[i];
        const bool countable = counter_is_countable(counter);

        schema->events[schema->event_count++] = (struct event_info){
            .label = event_label_copy(arena, &counter->spec.label),
            .state = counter->state,
            .reason = countable ? "" : schema_copy_text(arena, counter->why.cause),
            .remedy = countable ? "" : schema_copy_text(arena, counter->why.remedy),
            .source = counter->source,
            .user_only = counter->user_only,
            .thread_slot = slots_find(slots, counter) == NOT_SPLIT ? NOT_SPLIT
                                                                   : (int32_t)schema->split_count++,
        };
    }
}

static void describe_metrics(struct schema *schema, const struct roster *roster)
{
    schema->metrics = ARENA_NEW(&schema->arena, struct metric_info, roster->metrics.count);
    for (size_t i = 0; schema->metrics && i < roster->metrics.count; i++) {
        const struct metric_spec *spec = &roster->metrics.items[i].spec;

        schema->metrics[schema->metric_count++] = (struct metric_info){
            .label = metric_label_copy(&schema->arena, &spec->label),
            .after_events = spec->after_events,
        };
    }
}

const struct schema *schema_make(const struct roster *roster, const struct provider_setup *with,
                                 const char *command_line, uint64_t delay_ns)
{
    struct schema *schema = schema_new();

    if (!schema)
        return NULL;
    schema->engine = with->engine->kind;
    schema->delay_ns = delay_ns;
    schema->command_line = schema_copy_text(&schema->arena, command_line);
    describe_machine(schema, with);
    describe_events(schema, roster, with->slots);
    describe_metrics(schema, roster);
    /* The formulas were checked when they were chosen, so only memory can fail them now. */
    if (!schema->arena.failed && metrics_bind(schema, IGNORE_ERROR))
        return schema;
    schema_unref(schema);
    return NULL;
}
