/* A view's life, and the frames and replies that come to it. */
#include "view/state.h"

enum {
    MAX_COLUMNS = 32 /* with more, the view starts with a row for each */
};

#define PAGE_ROW(id, name) [id] = &(name),
static const struct page *const pages[PAGE_COUNT] = {PAGES(PAGE_ROW)};

struct view *view_new(const struct view_settings *settings)
{
    struct view *view = calloc(1, sizeof *view);

    if (!view)
        return NULL;
    view->settings = *settings;
    view->settings.speed = settings->speed > 0 ? settings->speed : 1;
    view->pages = pages;
    view->dismissed = HASHMAP_OF(uint64_t, bool);
    view->levels[0].grouping =
        settings->tree ? tree_grouping(settings->thread_grouping) : settings->thread_grouping;
    view->levels[0].tree.shown = settings->tree;
    view->levels[0].tree.grouping_before = settings->thread_grouping;
    view->levels[0].subject.key = (struct listing_key){.kind = ENTRY_ALL, .id = NO_ID, .name = ""};
    text_copy(view->filter.text, sizeof view->filter.text,
              settings->filter ? settings->filter : "");
    view->history = history_new(settings->history_bytes);
    for (enum page_id page = PAGE_NONE + 1; page < PAGE_COUNT; page++)
        view->states[page] = arena_array(&view->arena, 1, pages[page]->state_size);
    if (!view->history || view->arena.failed) {
        view_free(view);
        return NULL;
    }
    view_start_over(view, PAGE_TABLES);
    return view;
}

void view_free(struct view *view)
{
    if (!view)
        return;
    view_close_overlay(view);
    view_start_over(view, PAGE_NONE);
    arena_free(&view->arena);
    pane_free(&view->levels[0].threads);
    tree_view_unfold(&view->levels[0].tree);
    pane_free(&view->cpus);
    inquiry_free(&view->peak_search);
    buffer_free(&view->selected);
    buffer_free(&view->target);
    buffer_free(&view->message);
    buffer_free(&view->notice);
    hashmap_free(&view->dismissed);
    VECTOR_FREE(&view->zones);
    frame_unref(view->frame);
    frame_unref(view->whole);
    frame_unref(view->baseline);
    history_free(view->history);
    free(view);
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
    else if (view_page(view) == &timeline_page)
        view_invalidate(view);
    return true;
}

void view_take_reply(struct view *view, const struct error *failure)
{
    static const char *const verbs[] = {
        [COMMAND_ENABLE] = "Enabled", [COMMAND_DISABLE] = "Disabled",
        [COMMAND_RESET] = "Reset",    [COMMAND_ADD] = "Added",
        [COMMAND_REMOVE] = "Removed", [COMMAND_USE_SET] = "Changed to the set",
        [COMMAND_FINISH] = NULL,
    };

    if (failure) {
        if (view_page(view)->refused)
            view_page(view)->refused(view);
        view_error(view, failure);
        return;
    }

    const struct schema *schema = view_newest_frame(view)->schema;
    const bool for_waits = view->shows_waits && !view->overlay;
    if (view->awaited == COMMAND_ADD || view->awaited == COMMAND_USE_SET) {
        view->shows_waits = for_waits;
        view_close_overlay(view);
        view_set_paused(view, false);
    }
    for (size_t i = 0; view->awaited == COMMAND_ADD && !for_waits && i < schema->event_count; i++)
        if (!schema->events[i].label.site)
            view_select(view, schema->events[i].label.name);
    if (view->awaited == COMMAND_USE_SET)
        view_start_over(view, suits_rows(schema) ? PAGE_COUNTERS : PAGE_TABLES);
    if (verbs[view->awaited] && !(for_waits && view->awaited == COMMAND_ADD))
        view_message(view, "%s %s%s", verbs[view->awaited], buffer_text(&view->target),
                     view->paused ? "; the display is still paused" : "");
}

void view_end(struct view *view, bool show_totals)
{
    view->ended = true;
    view->settings.basis.totals |= show_totals;
    view_invalidate(view);
}
