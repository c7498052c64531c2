/* The keys that become commands to whatever makes the frames. */
#include "countertop/base/clock.h"
#include "countertop/frame/metric_program.h"
#include "view/state.h"

static const uint64_t delays_ms[] = {
    MIN_DELAY_MS, 20,    50,    100,   200,    500,    1000,         2000,
    5000,         10000, 30000, 60000, 300000, 900000, MAX_DELAY_MS,
};

static struct request command(struct view *view, enum command_kind kind, const char *target)
{
    view->awaited = kind;
    buffer_clear(&view->target);
    buffer_puts(&view->target, target);
    return (struct request){
        .kind = REQUEST_COMMAND,
        .command = {.kind = kind, .target = buffer_text(&view->target)},
    };
}

typedef bool event_test(const struct event_info *event);

/* Whether the column's event passes the test, or one of those that its formula reads. */
static bool any_input(const struct schema *schema, struct column column, event_test *passes)
{
    if (column.kind != COLUMN_METRIC)
        return column.kind == COLUMN_EVENT && passes(&schema->events[column.index]);

    const struct formula *program = schema->metrics[column.index].program;
    for (size_t i = 0; program && i < program->count; i++) {
        const struct instruction *step = &program->instructions[i];

        if (step->event != NO_EVENT && passes(&schema->events[step->event]))
            return true;
    }
    return false;
}

static bool is_disabled(const struct event_info *event)
{
    return event->state == EVENT_DISABLED;
}

static bool awaits_a_slot(const struct event_info *event)
{
    return event->state == EVENT_ENABLED && !event->label.shared && event->thread_slot == NOT_SPLIT;
}

/* By the newest frame, as the one on the screen may be old. */
static bool is_counting(const struct view *view, const struct counter_item *counter)
{
    const struct frame *frame = view_newest_frame(view);
    struct counter_item now = *counter;

    if (!now.family && !column_find(frame->schema, now.name, &now.column))
        return false;
    if (now.column.kind == COLUMN_METRIC)
        return !any_input(frame->schema, now.column, is_disabled);
    return now.column.index < frame->schema->event_count &&
           counter_status(frame, &now, false).state == EVENT_ENABLED;
}

static struct request toggle(struct view *view, const struct counter_item *counter)
{
    return command(view, is_counting(view, counter) ? COMMAND_DISABLE : COMMAND_ENABLE,
                   counter->name);
}

struct request toggle_numbered(struct view *view, size_t index)
{
    if (index < view->derived.numbered.count)
        return toggle(view, &view->derived.numbered.items[index]);
    view_message(view, "There is no counter %zu", index + 1);
    return (struct request){0};
}

struct request act_on_counter(struct view *view, enum action action)
{
    const struct counter_item counter = view_counter(view);

    if (!counter.name || counter.column.kind == COLUMN_BUSY) {
        view_message(view, "Select a counter with the arrow keys first; E, D and R act on all");
        return (struct request){0};
    }
    if (action == ACTION_TOGGLE)
        return toggle(view, &counter);
    return command(view,
                   action == ACTION_ENABLE    ? COMMAND_ENABLE
                   : action == ACTION_DISABLE ? COMMAND_DISABLE
                   : action == ACTION_RESET   ? COMMAND_RESET
                                              : COMMAND_REMOVE,
                   counter.name);
}

struct request act_on_all(struct view *view, enum action action)
{
    return command(view,
                   action == ACTION_ENABLE_ALL    ? COMMAND_ENABLE
                   : action == ACTION_DISABLE_ALL ? COMMAND_DISABLE
                                                  : COMMAND_RESET,
                   "all");
}

static uint64_t next_delay(uint64_t delay_ns, bool longer)
{
    size_t i = 0;

    while (i + 1 < COUNT_OF(delays_ms) && (longer ? delays_ms[i] * NS_PER_MS <= delay_ns
                                                  : delays_ms[i + 1] * NS_PER_MS < delay_ns))
        i++;
    return delays_ms[i] * NS_PER_MS;
}

struct request act_on_delay(struct view *view, enum action action)
{
    if (view->settings.recording)
        return change_speed(view, action);

    struct request request = command(view, COMMAND_SET_DELAY, "");
    request.command.delay_ns =
        next_delay(view_newest_frame(view)->schema->delay_ns, action == ACTION_MORE);
    return request;
}

struct request open_picker(struct view *view, enum action action)
{
    if (!view->settings.local || view->ended) {
        view_message(view, "%s",
                     view->ended ? "Counting has ended"
                                 : "Counters can be changed only while counting on this machine");
        return (struct request){0};
    }
    picker_free(&view->picker);
    view->overlay = action == ACTION_ADD ? OVERLAY_EVENTS : OVERLAY_SETS;
    return (struct request){.kind = action == ACTION_ADD ? REQUEST_EVENTS : REQUEST_SETS};
}

struct request choose_from_picker(struct view *view)
{
    const char *chosen = picker_chosen(&view->picker);

    if (!chosen)
        return (struct request){0};
    return command(view, view->overlay == OVERLAY_EVENTS ? COMMAND_ADD : COMMAND_USE_SET, chosen);
}

struct request split_selected(struct view *view)
{
    const struct schema *schema = view_newest_frame(view)->schema;
    struct column column;

    if (!view->settings.local || view->ended || schema->split_count < MAX_SPLIT_EVENTS ||
        !column_find(schema, buffer_text(&view->selected), &column) ||
        !any_input(schema, column, awaits_a_slot))
        return (struct request){0};
    return command(view, COMMAND_SPLIT, column_name(schema, column));
}
