/* The keys that become commands to whatever makes the frames. */
#include "countertop/base/clock.h"
#include "countertop/frame/metric_program.h"
#include "view/actions.h"

static const uint64_t delays_ms[] = {
    MIN_DELAY_MS, 20,    50,    100,   200,    500,    1000,         2000,
    5000,         10000, 30000, 60000, 300000, 900000, MAX_DELAY_MS,
};

struct request ask_command(struct view *view, enum command_kind kind, const char *target)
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
    return ask_command(view, is_counting(view, counter) ? COMMAND_DISABLE : COMMAND_ENABLE,
                       counter->name);
}

struct request toggle_numbered(struct view *view, size_t index)
{
    if (index < view->derived.numbered.count)
        return toggle(view, &view->derived.numbered.items[index]);
    return view_message(view, "There is no counter %zu", index + 1);
}

struct request act_on_counter(struct view *view, enum action action)
{
    static const enum command_kind kinds[ACTION_COUNT] = {
        [ACTION_ENABLE] = COMMAND_ENABLE,   [ACTION_ENABLE_ALL] = COMMAND_ENABLE,
        [ACTION_DISABLE] = COMMAND_DISABLE, [ACTION_DISABLE_ALL] = COMMAND_DISABLE,
        [ACTION_RESET] = COMMAND_RESET,     [ACTION_RESET_ALL] = COMMAND_RESET,
        [ACTION_REMOVE] = COMMAND_REMOVE,
    };
    const struct counter_item counter = view_counter(view);

    if (action == ACTION_ENABLE_ALL || action == ACTION_DISABLE_ALL || action == ACTION_RESET_ALL)
        return ask_command(view, kinds[action], "all");
    if (!counter.name || counter.column.kind == COLUMN_BUSY) {
        view_message(view, "Select a counter with the arrow keys first; E, D and R act on all");
        return NO_REQUEST;
    }
    return action == ACTION_TOGGLE ? toggle(view, &counter)
                                   : ask_command(view, kinds[action], counter.name);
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

    struct request request = ask_command(view, COMMAND_SET_DELAY, "");
    request.command.delay_ns =
        next_delay(view_newest_frame(view)->schema->delay_ns, action == ACTION_MORE);
    return request;
}

struct request split_selected(struct view *view)
{
    const struct schema *schema = view_newest_frame(view)->schema;
    struct column column;

    if (!view->settings.local || view->ended || schema->split_count < MAX_SPLIT_EVENTS ||
        !column_find(schema, buffer_text(&view->selected), &column) ||
        !any_input(schema, column, awaits_a_slot))
        return NO_REQUEST;
    return ask_command(view, COMMAND_SPLIT, column_name(schema, column));
}
