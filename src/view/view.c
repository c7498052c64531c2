/* A view's life, its frames and its messages. */
#include "view/state.h"

enum {
    MAX_COLUMNS = 32 /* with more, the view starts with a row for each */
};

struct view *view_new(const struct view_settings *settings)
{
    struct view *view = calloc(1, sizeof *view);

    if (!view)
        return NULL;
    view->settings = *settings;
    view->settings.speed = settings->speed > 0 ? settings->speed : 1;
    view->levels[0].grouping = settings->thread_grouping;
    view->levels[0].subject.key = (struct listing_key){.kind = ENTRY_ALL, .id = NO_ID, .name = ""};
    text_copy(view->filter.text, sizeof view->filter.text,
              settings->filter ? settings->filter : "");
    view->history = history_new(settings->history_bytes);
    if (!view->history) {
        free(view);
        return NULL;
    }
    return view;
}

void view_free(struct view *view)
{
    if (!view)
        return;
    view_start_over(view, PAGE_TABLES);
    pane_free(&view->levels[0].threads);
    pane_free(&view->cpus);
    picker_free(&view->picker);
    buffer_free(&view->pager.text);
    buffer_free(&view->selected);
    buffer_free(&view->target);
    buffer_free(&view->message);
    buffer_free(&view->notice);
    VECTOR_FREE(&view->zones);
    frame_unref(view->frame);
    frame_unref(view->whole);
    history_free(view->history);
    free(view);
}

void view_zoom_out(struct view *view)
{
    if (!view->depth)
        return;
    function_list_free(&view->functions);
    pane_free(&view_level(view)->threads);
    held_key_free(&view_level(view)->subject);
    view->depth--;
    view_invalidate(view);
}

static bool suits_rows(const struct schema *schema)
{
    size_t columns = schema->metric_count;

    for (size_t i = 0; i < schema->event_count; i++) {
        const struct event_label *label = &schema->events[i].label;

        if (!label->hidden && *label->family)
            return true;
        columns += !label->hidden;
    }
    return columns > MAX_COLUMNS;
}

void view_start_over(struct view *view, enum page page)
{
    while (view->depth)
        view_zoom_out(view);
    view->levels[0].page = page;
    view_invalidate(view);
}

void view_select(struct view *view, const char *name)
{
    buffer_clear(&view->selected);
    buffer_puts(&view->selected, name);
    view_invalidate(view);
}

static bool take_first_schema(struct view *view, const struct schema *schema, struct error *err)
{
    const char *sort = view->settings.sort;
    struct column column;

    if (sort && column_find(schema, sort, &column)) {
        view_select(view, column_name(schema, column));
    } else if (sort && strcasecmp(sort, "id") == 0) {
        view->by_id = true;
    } else if (sort && !view->settings.sort_may_be_missing) {
        error_usage(err, "there is no column '%s' to sort by", sort);
        return error_remedy(err, "name an event that is counted, a metric, %s or id",
                            BUSY_COLUMN_NAME);
    }
    if (view->settings.by_counter || suits_rows(schema))
        view_start_over(view, PAGE_COUNTERS);
    return true;
}

bool view_add_frame(struct view *view, const struct frame *frame, struct error *err)
{
    if (!view->frame && !take_first_schema(view, frame->schema, err))
        return false;
    /* A pause may outlast the frames that its totals come from. */
    if (view->paused && !view->settings.recording)
        view_whole_frame(view);
    if (!history_add(view->history, frame))
        return error_no_memory(err);
    if (!view->paused || !view->frame)
        view_go_to(view, history_end(view->history) - 1);
    return true;
}

void view_go_to(struct view *view, uint64_t position)
{
    const struct frame *frame = history_at(view->history, position);

    if (!frame)
        return;
    view_invalidate(view);
    frame_ref(frame);
    frame_unref(view->frame);
    frame_unref(view->whole);
    view->frame = frame;
    view->whole = NULL;
    view->position = position;
    view->horizon = MAX(view->horizon, position);
}

static void select_newest_event(struct view *view, const struct schema *schema)
{
    if (schema->event_count)
        view_select(view, schema->events[schema->event_count - 1].label.name);
}

void view_take_reply(struct view *view, const struct error *failure)
{
    static const char *const verbs[] = {
        [COMMAND_ENABLE] = "Enabled", [COMMAND_DISABLE] = "Disabled",
        [COMMAND_RESET] = "Reset",    [COMMAND_ADD] = "Added",
        [COMMAND_REMOVE] = "Removed", [COMMAND_USE_SET] = "Changed to the set",
        [COMMAND_FINISH] = NULL,
    };
    const struct frame *newest = view_newest_frame(view);

    if (failure) {
        view_error(view, failure);
        return;
    }
    if (view->awaited == COMMAND_ADD || view->awaited == COMMAND_USE_SET) {
        picker_free(&view->picker);
        view->overlay = OVERLAY_NONE;
        view_set_paused(view, false);
    }
    if (view->awaited == COMMAND_ADD)
        select_newest_event(view, newest->schema);
    if (view->awaited == COMMAND_USE_SET)
        view_start_over(view, suits_rows(newest->schema) ? PAGE_COUNTERS : PAGE_TABLES);
    if (verbs[view->awaited])
        view_message(view, "%s %s%s", verbs[view->awaited], buffer_text(&view->target),
                     view->paused ? "; the display is still paused" : "");
}

void view_end(struct view *view, bool show_totals)
{
    view->ended = true;
    view->settings.basis.totals |= show_totals;
    view_invalidate(view);
}

static void write_error(struct buffer *out, const struct error *err)
{
    buffer_clear(out);
    buffer_printf(out, "%s%s%s", err->cause, *err->remedy ? "; " : "", err->remedy);
}

void view_notice(struct view *view, const struct error *notice)
{
    write_error(&view->notice, notice);
}

void view_error(struct view *view, const struct error *err)
{
    write_error(&view->message, err);
    view->message_is_error = true;
}

void view_message(struct view *view, const char *format, ...)
{
    va_list arguments;

    buffer_clear(&view->message);
    va_start(arguments, format);
    buffer_vprintf(&view->message, format, arguments);
    va_end(arguments);
    view->message_is_error = false;
}

bool view_has_message(const struct view *view)
{
    return view->message.length && !view->message_is_error;
}

void view_expire_message(struct view *view)
{
    if (view_has_message(view))
        buffer_clear(&view->message);
}

const struct frame *view_frame(const struct view *view)
{
    return view->frame;
}

const struct frame *view_newest_frame(const struct view *view)
{
    const struct frame *newest = history_at(view->history, history_end(view->history) - 1);

    return newest ? newest : view->frame;
}

const struct frame *view_whole_frame(struct view *view)
{
    if (view->frame && !view->whole)
        view->whole = view->frame->key ? frame_ref(view->frame)
                                       : history_complete(view->history, view->position);
    return view->whole;
}

struct picker *view_picker(struct view *view)
{
    return &view->picker;
}

struct buffer *view_report(struct view *view)
{
    return &view->pager.text;
}

struct function_list *view_functions(struct view *view)
{
    return view_level(view)->page == PAGE_FUNCTIONS ? &view->functions : NULL;
}

struct history *view_history(struct view *view)
{
    return view->history;
}

uint64_t view_position(const struct view *view)
{
    return view->position;
}

bool view_paused(const struct view *view)
{
    return view->paused;
}

void view_set_paused(struct view *view, bool paused)
{
    view->paused = paused;
    if (!paused && !view->settings.recording)
        view_go_to(view, history_end(view->history) - 1);
}

double view_speed(const struct view *view)
{
    return view->settings.speed;
}
