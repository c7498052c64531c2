/* Moving about: rows, columns, panes and zooms, by key and by mouse. */
#include "view/state.h"

enum {
    WHEEL_ROWS = 3
};

static const struct request no_request;

static void select_counter_row(struct view *view)
{
    if (view->derived.listed.count)
        view_select(view, view->derived.listed.items[view->counter_rows.cursor].name);
}

struct request move_selection(struct view *view, enum action action)
{
    switch (view_level(view)->page) {
    case PAGE_TABLES:
        pane_move(view_focused_pane(view), action);
        break;
    case PAGE_COUNTERS:
        scroller_move(&view->counter_rows, action, view->derived.listed.count);
        select_counter_row(view);
        break;
    case PAGE_FUNCTIONS:
        scroller_move(&view->functions.scroller, action, view->functions.report.count);
        break;
    }
    return no_request;
}

static struct request select_column(struct view *view, size_t place)
{
    view->by_id = false;
    view_select(view, column_name(view->frame->schema, view->derived.columns[place]));
    return split_selected(view);
}

static size_t neighbour(size_t place, size_t count, enum action action)
{
    return (place + (action == ACTION_RIGHT ? 1 : count - 1)) % count;
}

struct request move_sideways(struct view *view, enum action action)
{
    const struct derived *derived = &view->derived;

    if (view_level(view)->page == PAGE_TABLES)
        return select_column(view,
                             neighbour(derived->selected_column, derived->column_count, action));
    if (view_level(view)->page == PAGE_COUNTERS) {
        view->counter_order =
            (enum counter_order)neighbour(view->counter_order, COUNTER_ORDER_COUNT, action);
        view_invalidate(view);
    }
    return no_request;
}

struct request switch_pane(struct view *view, enum action action)
{
    struct level *level = view_level(view);

    (void)action;
    if (level->page != PAGE_TABLES)
        return no_request;
    level->cpus_focused = !level->cpus_focused;
    if (!view->cpus.selected)
        pane_select(&view->cpus, 0);
    return no_request;
}

static struct level *push_level(struct view *view, enum page page,
                                const struct listing_key *subject)
{
    const struct level *outer = view_level(view);
    struct level *level = &view->levels[++view->depth];

    *level = (struct level){.page = page, .one_counter = outer->one_counter};
    held_key_set(&level->subject, subject);
    view_invalidate(view);
    return level;
}

static struct request zoom_into_counter(struct view *view)
{
    const struct counter_item counter = view_counter(view);

    if (!counter.name || counter.family) {
        view_message(view, "Select one counter to see it by CPU and thread");
        return no_request;
    }
    view_select(view, counter.name);
    push_level(view, PAGE_TABLES, &view->levels[0].subject.key)->one_counter = true;
    return split_selected(view);
}

static void zoom_into_cpus(struct view *view)
{
    /* These CPUs take the place of any that were zoomed into before. */
    for (size_t i = view->depth; i; i--)
        if (is_cpu_kind(view->levels[i].subject.key.kind))
            while (view->depth >= i)
                view_zoom_out(view);

    const enum thread_grouping grouping = view_level(view)->grouping;
    if (view->cpus.selection.key.kind == ENTRY_ALL)
        view_level(view)->cpus_focused = false;
    else
        push_level(view, PAGE_TABLES, &view->cpus.selection.key)->grouping = grouping;
}

static struct request zoom_into_thread(struct view *view, const struct listing_entry *entry)
{
    const struct column column = view_column(view);

    if (!view->settings.local) {
        view_message(view, "Functions can be sampled only while counting on this machine");
        return no_request;
    }
    if (entry->exited) {
        view_message(view, "That thread has exited");
        return no_request;
    }

    const struct request request = {
        .kind = REQUEST_SAMPLE,
        .event = column.kind == COLUMN_EVENT ? column_name(view->frame->schema, column) : NULL,
        .pid = entry->thread ? entry->thread->pid : (int32_t)entry->id,
        .tid = (int32_t)entry->id,
    };
    push_level(view, PAGE_FUNCTIONS, &view_level(view)->threads.selection.key);
    return request;
}

static struct request zoom_into_row(struct view *view, struct pane *pane)
{
    if (!pane->selected)
        pane_select(pane, pane->scroller.top);
    if (!pane->selected)
        return no_request;

    const struct listing_entry entry = pane_selected(pane);
    if (!view_has_threads(view))
        view_message(view, "Threads are not counted here");
    else if (view->depth + 1 == MAX_LEVELS)
        view_message(view, "This is the deepest zoom");
    else if (pane == &view->cpus)
        zoom_into_cpus(view);
    else if (entry.kind == ENTRY_THREAD)
        return zoom_into_thread(view, &entry);
    else if (entry.kind == ENTRY_IDLE || entry.kind == ENTRY_UNATTRIBUTED)
        view_message(view, "These counts belong to no thread");
    else
        push_level(view, PAGE_TABLES, &pane->selection.key);
    return no_request;
}

struct request zoom_in(struct view *view, enum action action)
{
    const enum page page = view_level(view)->page;

    (void)action;
    if (page == PAGE_COUNTERS)
        return zoom_into_counter(view);
    return page == PAGE_TABLES ? zoom_into_row(view, view_focused_pane(view)) : no_request;
}

struct request go_back(struct view *view, enum action action)
{
    (void)action;
    if (view->depth) {
        view_zoom_out(view);
    } else if (*view->filter.text) {
        view->filter.text[0] = '\0';
    } else if (view->paused && !view->settings.recording) {
        view_set_paused(view, false);
    } else {
        pane_deselect(&view->cpus);
        pane_deselect(&view->levels[0].threads);
        view->levels[0].cpus_focused = false;
    }
    view_invalidate(view);
    return no_request;
}

/* The last drawn lies on top. */
static const struct zone *zone_at(const struct view *view, struct input input)
{
    for (size_t i = view->zones.count; i--;) {
        const struct zone *zone = &view->zones.items[i];

        if (input.y >= zone->band.y && input.y < zone->band.y + zone->band.height &&
            input.x >= zone->x && input.x < zone->end)
            return zone;
    }
    return NULL;
}

static struct scroller *list_on_screen(struct view *view, size_t *count)
{
    if (view->overlay == OVERLAY_EVENTS || view->overlay == OVERLAY_SETS) {
        *count = picker_count(&view->picker);
        return &view->picker.scroller;
    }
    if (view_level(view)->page == PAGE_FUNCTIONS) {
        *count = view->functions.report.count;
        return &view->functions.scroller;
    }
    *count = view->derived.listed.count;
    return view_level(view)->page == PAGE_COUNTERS ? &view->counter_rows : NULL;
}

static void turn_wheel(struct view *view, const struct zone *zone, ptrdiff_t rows)
{
    size_t count;
    struct scroller *list = list_on_screen(view, &count);

    if (view->overlay == OVERLAY_PAGER)
        pager_scroll(&view->pager, rows);
    else if (list)
        scroller_scroll(list, rows, count);
    else if (zone && zone->target == TARGET_CPUS)
        pane_scroll(&view->cpus, rows);
    else if (zone && zone->target == TARGET_THREADS)
        pane_scroll(&view_level(view)->threads, rows);
    else
        pane_scroll(view_focused_pane(view), rows);
    if (list == &view->counter_rows)
        select_counter_row(view);
}

/* In these two, a click on what is selected acts as Enter. */
static struct request click_pane(struct view *view, struct pane *pane, size_t place)
{
    if (pane == view_focused_pane(view) && pane->selected && pane->scroller.cursor == place)
        return zoom_in(view, ACTION_ZOOM);
    view_level(view)->cpus_focused = pane == &view->cpus;
    pane_select(pane, place);
    return no_request;
}

static struct request click_list(struct view *view, size_t place)
{
    size_t count;
    struct scroller *list = list_on_screen(view, &count);

    if (!list || place >= count)
        return no_request;
    if (list->cursor == place)
        return view_handle(view, (struct input){.key = PRESS_ENTER});
    list->cursor = place;
    if (list == &view->counter_rows)
        select_counter_row(view);
    return no_request;
}

static struct request click(struct view *view, const struct zone *zone, size_t place)
{
    const struct input invert = {.key = 'I'};

    switch (zone->target) {
    case TARGET_KEY:
        return view_handle(view, (struct input){.key = (uint32_t)zone->index});
    case TARGET_COLUMN:
        if (place == view->derived.selected_column && !view->by_id)
            return view_handle(view, invert);
        return place < view->derived.column_count ? select_column(view, place) : no_request;
    case TARGET_ORDER:
        if (place == view->counter_order)
            return view_handle(view, invert);
        view->counter_order = (enum counter_order)place;
        view_invalidate(view);
        return no_request;
    case TARGET_CPUS:
        return click_pane(view, &view->cpus, place);
    case TARGET_THREADS:
        return click_pane(view, &view_level(view)->threads, place);
    case TARGET_LIST:
        break;
    }
    return click_list(view, place);
}

struct request handle_mouse(struct view *view, struct input input)
{
    const struct zone *zone = zone_at(view, input);

    if (input.key != PRESS_CLICK)
        turn_wheel(view, zone, input.key == PRESS_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
    else if (zone && view->overlay != OVERLAY_FILTER && view->overlay != OVERLAY_JUMP)
        return click(view, zone, zone->index + (size_t)(input.y - zone->band.y));
    return no_request;
}
