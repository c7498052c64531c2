/* The part of a frame's JSON that changes seldom. */
#include <stdlib.h>
#include <string.h>

#include "countertop/base/limits.h"
#include "countertop/base/macros.h"
#include "countertop/format/json_input.h"
#include "countertop/frame/metric.h"
#include "format/json_tree.h"

static double read_scale(struct json_input *in, const json_t *object)
{
    const double scale = input_real(in, object, "scale", 1);

    return scale == 0 ? 1 : scale;
}

/* A word that a later version has added reads as the first, which is "". */
static size_t read_word(const json_t *event, const char *key, const char *const *words,
                        size_t count)
{
    const char *word = json_string_value(json_object_get(event, key));

    for (size_t i = 0; word && i < count; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    return 0;
}

static struct event_info read_event(struct json_input *in, const json_t *event, struct arena *arena)
{
    return (struct event_info){
        .label.name = input_text(in, event, "name", arena),
        .label.title = input_text(in, event, "title", arena),
        .label.family = input_text(in, event, "family", arena),
        .label.filter = input_text(in, event, "filter", arena),
        .label.unit = input_text(in, event, "unit", arena),
        .label.scale = read_scale(in, event),
        .label.level = input_bool(in, event, "level", false),
        .label.shared = input_bool(in, event, "shared", false),
        .label.site = input_bool(in, event, "site", false),
        .label.hidden = input_bool(in, event, "hidden", false),
        .label.figure = (enum figure_kind)read_word(event, "figure", figure_names, FIGURE_COUNT),
        .source = (enum count_source)read_word(event, "source", count_source_names, SOURCE_COUNT),
        .state = (enum event_state)input_choice(in, event, "state", event_state_names,
                                                EVENT_STATE_COUNT, EVENT_ENABLED),
        .reason = input_text(in, event, "reason", arena),
        .remedy = input_text(in, event, "remedy", arena),
        .user_only = input_bool(in, event, "user_only", false),
        .thread_slot = (int32_t)input_id(in, event, "slot", MAX_SPLIT_EVENTS - 1),
    };
}

static void read_events(struct json_input *in, const json_t *description, struct schema *schema,
                        json_t *index)
{
    const json_t *events = input_objects(in, description, "events", MAX_EVENTS);

    if (!events)
        input_fail(in, "events", "is missing");
    schema->events = ARENA_NEW(&schema->arena, struct event_info, json_array_size(events));
    for (size_t i = 0; schema->events && i < json_array_size(events); i++) {
        const struct event_info event = read_event(in, json_array_get(events, i), &schema->arena);

        schema->events[schema->event_count++] = event;
        if (!*event.label.name || json_object_get(index, event.label.name))
            input_fail(in, "events", "has an empty name, or one name twice");
        else if (json_object_set_new(index, event.label.name, json_integer((json_int_t)i)) != 0)
            input_no_memory(in);
    }
}

/* For frames that do not say which events are split by thread. */
static void assign_slots(struct schema *schema)
{
    FOR_EACH (event, schema->events, schema->event_count) {
        const bool split = !event->label.shared && schema->split_count < MAX_SPLIT_EVENTS;

        event->thread_slot = split ? (int32_t)schema->split_count++ : NOT_SPLIT;
    }
}

static void read_slots(struct json_input *in, const json_t *description, struct schema *schema)
{
    const int64_t count = input_id(in, description, "thread_slots", MAX_SPLIT_EVENTS);
    bool taken[MAX_SPLIT_EVENTS] = {0};

    if (count < 0) {
        assign_slots(schema);
        return;
    }
    schema->split_count = (size_t)count;
    for (size_t i = 0; i < schema->event_count; i++) {
        const int32_t slot = schema->events[i].thread_slot;

        if (slot == NOT_SPLIT)
            continue;
        if (slot >= count || taken[slot])
            input_fail(in, "slot", "is out of range, or taken twice");
        taken[slot] = true;
    }
}

static void read_metrics(struct json_input *in, const json_t *description, struct schema *schema)
{
    const json_t *formulas = input_objects(in, description, "formulas", MAX_EVENTS);
    struct arena *arena = &schema->arena;

    schema->metrics = ARENA_NEW(arena, struct metric_info, json_array_size(formulas));
    for (size_t i = 0; schema->metrics && i < json_array_size(formulas); i++) {
        const json_t *metric = json_array_get(formulas, i);
        const uint64_t after = input_u64(in, metric, "after_events", schema->event_count);

        schema->metrics[schema->metric_count++] = (struct metric_info){
            .label.name = input_text(in, metric, "name", arena),
            .label.title = input_text(in, metric, "title", arena),
            .label.formula = input_text(in, metric, "formula", arena),
            .label.unit = input_text(in, metric, "unit", arena),
            .label.scale = read_scale(in, metric),
            .label.model = input_bool(in, metric, "model", false),
            .after_events = (uint32_t)MIN(after, UINT32_MAX),
        };
        json_read_node_label(in, metric, arena, &schema->metrics[i].label);
    }
}

static DEFINE_ORDER(compare_places, struct cpu_place, a->cpu - b->cpu);

static void read_topology(struct json_input *in, const json_t *description, struct schema *schema)
{
    const json_t *places = input_objects(in, description, "topology", MAX_CPUS);
    const size_t count = json_array_size(places);
    struct cpu_place *cpus = ARENA_NEW(&schema->arena, struct cpu_place, count);

    if (!cpus)
        return;
    for (size_t i = 0; i < count; i++) {
        const json_t *place = json_array_get(places, i);

        cpus[i] = (struct cpu_place){
            .cpu = (int32_t)input_id(in, place, "cpu", MAX_CPUS - 1),
            .core = (int32_t)input_id(in, place, "core", MAX_CPUS - 1),
            .socket = (int32_t)input_id(in, place, "socket", INT32_MAX),
            .node = (int32_t)input_id(in, place, "node", INT32_MAX),
            .type = input_text(in, place, "type", &schema->arena),
        };
    }
    qsort(cpus, count, sizeof *cpus, compare_places);
    for (size_t i = 0; i < count; i++)
        if (cpus[i].cpu <= (i ? cpus[i - 1].cpu : -1))
            input_fail(in, "topology", "has a CPU twice, or one without a number");
    schema->topology = (struct topology){cpus, count};
}

const struct schema *input_schema(struct json_input *in, const json_t *description, json_t *index)
{
    struct schema *schema = schema_new();

    if (!schema) {
        input_no_memory(in);
        return NULL;
    }
    schema->host = input_text(in, description, "host", &schema->arena);
    schema->kernel = input_text(in, description, "kernel", &schema->arena);
    schema->command_line = input_text(in, description, "command_line", &schema->arena);
    schema->scope = input_text(in, description, "scope", &schema->arena);
    schema->engine = (enum engine_kind)input_choice(in, description, "engine", engine_names,
                                                    ENGINE_KIND_COUNT, ENGINE_NONE);
    schema->delay_ns = input_u64(in, description, "delay_ns", 0);
    read_topology(in, description, schema);
    read_events(in, description, schema, index);
    read_slots(in, description, schema);
    read_metrics(in, description, schema);

    if (schema->arena.failed)
        input_no_memory(in);
    if (!in->failed && metrics_bind(schema, in->err))
        return schema;
    in->failed = true;
    in->err->kind = ERROR_FAILURE;
    schema_unref(schema);
    return NULL;
}
