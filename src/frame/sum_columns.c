#include "frame/sum_columns.h"

#include "countertop/base/limits.h"
#include "countertop/frame/metric.h"

static struct event_info copy_event(struct arena *arena, const struct event_info *event)
{
    struct event_info copy = *event;

    copy.label = event_label_copy(arena, &event->label);
    copy.reason = schema_copy_text(arena, event->reason);
    copy.remedy = schema_copy_text(arena, event->remedy);
    return copy;
}

static bool place_event(struct sum_columns *columns, const struct event_info *event, size_t *place)
{
    for (*place = 0; *place < columns->events.count; ++*place)
        if (strcmp(columns->events.items[*place].info.label.name, event->label.name) == 0)
            return true;

    struct sum_event added = {.info = copy_event(&columns->texts, event)};
    added.info.thread_slot = NOT_SPLIT;
    return VECTOR_PUSH(&columns->events, added);
}

static bool take_event(struct sum_columns *columns, const struct event_info *event)
{
    size_t place;

    if (!place_event(columns, event, &place))
        return false;

    struct event_info *known = &columns->events.items[place].info;
    if (known->thread_slot == NOT_SPLIT && event->thread_slot != NOT_SPLIT &&
        columns->split_count < MAX_SPLIT_EVENTS)
        known->thread_slot = (int32_t)columns->split_count++;
    known->user_only |= event->user_only;
    return VECTOR_PUSH(&columns->places, place);
}

static bool take_metric(struct sum_columns *columns, const struct metric_info *metric)
{
    const size_t after = MIN(metric->after_events, columns->places.count);

    VECTOR_FOR_EACH (known, &columns->metrics)
        if (strcmp(known->label.name, metric->label.name) == 0)
            return true;
    return VECTOR_PUSH(
        &columns->metrics,
        (struct metric_info){
            .label = metric_label_copy(&columns->texts, &metric->label),
            .after_events = after ? (uint32_t)columns->places.items[after - 1] + 1 : 0,
        });
}

static bool take_schema(struct sum_columns *columns, const struct schema *schema, struct error *err)
{
    bool ok = true;

    schema_unref(columns->schema);
    columns->schema = schema_ref(schema);
    columns->places.count = 0;
    for (size_t i = 0; ok && i < schema->event_count; i++)
        ok = take_event(columns, &schema->events[i]);
    for (size_t i = 0; ok && i < schema->metric_count; i++)
        ok = take_metric(columns, &schema->metrics[i]);
    if (!ok || columns->texts.failed)
        return error_no_memory(err);
    if (MAX(columns->events.count, columns->metrics.count) <= MAX_EVENTS)
        return true;
    error_fail(err, "the frames have more than the limit of %d events or metrics between them",
               MAX_EVENTS);
    return error_remedy(err, "sum a shorter range");
}

bool sum_columns_follow(struct sum_columns *columns, const struct frame *frame, struct error *err)
{
    const struct schema *schema = frame->schema;

    if (schema != columns->schema && !take_schema(columns, schema, err))
        return false;
    for (size_t i = 0; i < schema->event_count; i++) {
        struct sum_event *event = &columns->events.items[columns->places.items[i]];

        if (row_count(schema, &frame->all, i)->quality == QUALITY_ABSENT)
            continue;
        event->info.state = EVENT_ENABLED;
        event->info.reason = event->info.remedy = "";
        event->frames++;
        event->split_frames += schema->events[i].thread_slot != NOT_SPLIT;
        event->counted_ns += frame->interval_ns;
    }
    return true;
}

const struct schema *sum_columns_schema(const struct sum_columns *columns, struct error *err)
{
    struct schema *schema = schema_borrow(columns->schema);

    if (!schema) {
        error_no_memory(err);
        return NULL;
    }

    struct arena *arena = &schema->arena;
    schema->event_count = schema->metric_count = schema->node_count = 0;
    schema->split_count = columns->split_count;
    schema->events = ARENA_NEW(arena, struct event_info, columns->events.count);
    schema->metrics = ARENA_NEW(arena, struct metric_info, columns->metrics.count);
    for (size_t i = 0; schema->events && i < columns->events.count; i++)
        schema->events[schema->event_count++] = copy_event(arena, &columns->events.items[i].info);
    for (size_t i = 0; schema->metrics && i < columns->metrics.count; i++)
        schema->metrics[schema->metric_count++] = (struct metric_info){
            .label = metric_label_copy(arena, &columns->metrics.items[i].label),
            .after_events = columns->metrics.items[i].after_events,
        };
    if (arena->failed ? error_no_memory(err) : metrics_bind(schema, err))
        return schema;
    schema_unref(schema);
    return NULL;
}

void sum_columns_free(struct sum_columns *columns)
{
    arena_free(&columns->texts);
    VECTOR_FREE(&columns->events);
    VECTOR_FREE(&columns->metrics);
    VECTOR_FREE(&columns->places);
    schema_unref(columns->schema);
}
