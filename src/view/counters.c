#include "view/counters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/macros.h"
#include "countertop/frame/listing.h"

struct weighed {
    struct counter_item counter;
    double weight;
    size_t given_at;
};

static struct counter_item counter_of_event(const struct schema *schema, uint32_t event)
{
    const struct event_label *label = &schema->events[event].label;

    return (struct counter_item){
        .name = *label->family ? label->family : label->name,
        .family = *label->family != '\0',
        .column = {COLUMN_EVENT, event},
    };
}

/* Families come in runs, so the last is the likeliest. */
static bool has_family(const struct counter_items *counters, const char *family)
{
    for (size_t i = counters->count; i--;)
        if (counters->items[i].family && strcmp(counters->items[i].name, family) == 0)
            return true;
    return false;
}

bool counters_numbered(const struct schema *schema, struct arena *arena, struct counter_items *out)
{
    *out =
        (struct counter_items){.items = ARENA_NEW(arena, struct counter_item, schema->event_count)};
    for (int hidden = 0; out->items && hidden < 2; hidden++) {
        for (uint32_t event = 0; event < schema->event_count; event++) {
            const struct counter_item counter = counter_of_event(schema, event);

            if (schema->events[event].label.hidden == hidden && !schema->events[event].label.site &&
                !(counter.family && has_family(out, counter.name)))
                out->items[out->count++] = counter;
        }
    }
    return out->items;
}

static bool is_listed(const struct frame *frame, const struct counter_query *query,
                      struct column column)
{
    const struct schema *schema = frame->schema;
    const bool is_event = column.kind == COLUMN_EVENT;

    if (is_event && query->hide_zero) {
        const struct count *count = row_count(schema, &frame->all, column.index);

        if (count->total_quality == QUALITY_EXACT && !count->total)
            return false;
    }
    return !query->filter || strcasestr(column_name(schema, column), query->filter) ||
           (is_event && strcasestr(schema->events[column.index].label.family, query->filter));
}

struct value counter_value(const struct frame *frame, struct column column, struct basis basis,
                           const struct frame *baseline)
{
    const struct listing_entry all = {.row = &frame->all,
                                      .before = baseline ? &baseline->all : NULL};

    return listing_value(frame, &all, column, basis, baseline);
}

static double weigh(const struct frame *frame, const struct counter_query *query,
                    const struct counter_item *counter)
{
    const struct basis basis = {query->order == COUNTERS_BY_TOTAL, query->raw};
    const struct value value = counter_value(frame, counter->column, basis, query->baseline);

    if (counter->family)
        return HUGE_VAL;
    if (!quality_has_value(value.quality))
        return -HUGE_VAL;
    return query->inverted ? -value.number : value.number;
}

static DEFINE_ORDER(compare_weighed, struct weighed,
                    COMPARE(b->weight, a->weight) ?: COMPARE(a->given_at, b->given_at));

static bool sort_counters(const struct frame *frame, const struct counter_query *query,
                          struct arena *arena, struct counter_items *counters)
{
    struct weighed *weighed = ARENA_NEW(arena, struct weighed, counters->count);

    if (!weighed)
        return false;
    for (size_t i = 0; i < counters->count; i++)
        weighed[i] =
            (struct weighed){counters->items[i], weigh(frame, query, &counters->items[i]), i};
    qsort(weighed, counters->count, sizeof *weighed, compare_weighed);
    for (size_t i = 0; i < counters->count; i++)
        counters->items[i] = weighed[i].counter;
    return true;
}

bool counters_listed(const struct frame *frame, const struct counter_query *query,
                     struct arena *arena, struct counter_items *out)
{
    const struct schema *schema = frame->schema;
    size_t column_count;
    const struct column *columns = schema_columns(schema, arena, &column_count);

    *out = (struct counter_items){.items = ARENA_NEW(arena, struct counter_item, 2 * column_count)};
    if (!columns || !out->items)
        return false;

    FOR_EACH (column, columns, column_count) {
        const bool listed = is_listed(frame, query, *column);

        if (column->kind == COLUMN_EVENT && (listed || !query->filter)) {
            const struct counter_item whole = counter_of_event(schema, column->index);

            if (whole.family && !has_family(out, whole.name))
                out->items[out->count++] = whole;
        }
        if (listed)
            out->items[out->count++] =
                (struct counter_item){column_name(schema, *column), false, *column};
    }
    return query->order == COUNTERS_AS_GIVEN || sort_counters(frame, query, arena, out);
}

struct counter_status counter_status(const struct frame *frame, const struct counter_item *counter,
                                     bool totals)
{
    const struct schema *schema = frame->schema;
    const size_t first = counter->column.index;
    const size_t end = counter->family ? schema->event_count : first + 1;
    struct counter_status status = {.state = schema->events[first].state, .coverage = NAN};

    for (size_t i = counter->family ? 0 : first; i < end; i++) {
        const struct event_info *event = &schema->events[i];

        if (counter->family && strcmp(event->label.family, counter->name) != 0)
            continue;
        status.events++;
        status.enabled += event->state == EVENT_ENABLED;
        status.disabled += event->state == EVENT_DISABLED;
        status.active += row_count(schema, &frame->all, i)->total > 0;
        status.user_only |= event->user_only;
        status.coverage = fmin(status.coverage, event_coverage(frame, &frame->all, i, totals));
    }
    if (status.enabled || status.disabled)
        status.state = status.enabled ? EVENT_ENABLED : EVENT_DISABLED;
    return status;
}

struct readout counter_condition(const struct counter_status *status)
{
    if (status->enabled && status->disabled)
        return readout_printf(STYLE_WARNING, "%zu/%zu on", status->enabled, status->events);
    if (status->state != EVENT_ENABLED || isnan(status->coverage))
        return readout_state(status->state);
    return readout_coverage(status->coverage);
}
