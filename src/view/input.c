/* From a key or the mouse to what it does. */
#include "view/actions.h"
#include "view/series.h"

enum {
    WHEEL_ROWS = 3
};

static struct request flip(struct view *view, enum action action)
{
    bool *const switches[ACTION_COUNT] = {
        [ACTION_INVERT] = &view->settings.inverted,
        [ACTION_ORDER_BY_ID] = &view->by_id,
        [ACTION_TOTALS] = &view->settings.basis.totals,
        [ACTION_COMMANDS] = &view->settings.show_commands,
        [ACTION_RAW] = &view->settings.basis.raw,
    };

    *switches[action] = !*switches[action];
    view_invalidate(view);
    return NO_REQUEST;
}

static struct request go_back(struct view *view, UNUSED enum action action)
{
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
    return NO_REQUEST;
}

static struct request pass_on(UNUSED struct view *view, enum action action)
{
    static const enum request_kind requests[ACTION_COUNT] = {
        [ACTION_SAVE_TEXT] = REQUEST_SAVE_TEXT,
        [ACTION_SAVE_JSON] = REQUEST_SAVE_JSON,
        [ACTION_REDRAW] = REQUEST_REDRAW,
        [ACTION_QUIT] = REQUEST_QUIT,
    };

    return (struct request){.kind = requests[action]};
}

/* The pages bring the rest. */
static key_handler *const handlers[ACTION_COUNT] = {
    [ACTION_TOGGLE... ACTION_REMOVE] = act_on_counter,
    [ACTION_INVERT] = flip,
    [ACTION_ORDER_BY_ID] = flip,
    [ACTION_UP... ACTION_LAST] = move_cursor,
    [ACTION_BACK] = go_back,
    [ACTION_TOTALS] = flip,
    [ACTION_RAW] = flip,
    [ACTION_COMMANDS] = flip,
    [ACTION_MORE] = act_on_delay,
    [ACTION_LESS] = act_on_delay,
    [ACTION_PAUSE] = toggle_pause,
    [ACTION_EARLIER... ACTION_MUCH_LATER] = step_in_time,
    [ACTION_PEAK] = go_to_peak,
    [ACTION_SAVE_TEXT] = pass_on,
    [ACTION_SAVE_JSON] = pass_on,
    [ACTION_REDRAW] = pass_on,
    [ACTION_QUIT] = pass_on,
};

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

static struct request click(struct view *view, const struct zone *zone, size_t place)
{
    const struct page *page = view_front(view);

    if (zone->target == TARGET_KEY)
        return view_handle(view, (struct input){.key = (uint32_t)zone->index});
    if (zone->target != TARGET_ROW || !page->list)
        return page->click(view, zone->target, place);

    const struct list list = page->list(view);
    if (place >= list.count)
        return NO_REQUEST;
    if (place == list.scroller->cursor)
        return view_handle(view, (struct input){.key = PRESS_ENTER});
    list.scroller->cursor = place;
    view_follow_cursor(view);
    return NO_REQUEST;
}

static struct request handle_mouse(struct view *view, struct input input)
{
    const struct page *page = view_front(view);
    const struct zone *zone = zone_at(view, input);
    const bool prompting = view->overlay && view->pages[view->overlay]->is_prompt;
    const int rows = WHEEL_ROWS * ((input.key == PRESS_WHEEL_DOWN) - (input.key == PRESS_WHEEL_UP));

    /* A key may have changed the page since it was drawn. */
    if (zone && zone->target != TARGET_KEY && view->drawn != page)
        zone = NULL;
    if (input.key == PRESS_CLICK && zone && !prompting)
        return click(view, zone, zone->index + (size_t)(input.y - zone->band.y));
    if (rows && page->list) {
        scroller_scroll(page->list(view).scroller, rows, page->list(view).count);
        view_follow_cursor(view);
    } else if (rows) {
        page->scroll(view, zone ? zone->target : TARGET_NONE, rows);
    }
    return NO_REQUEST;
}

static struct request dispatch(struct view *view, struct input input, enum action action)
{
    key_handler *handler = view_page(view)->keys[action];

    if (input.key >= PRESS_CLICK)
        return handle_mouse(view, input);
    if (view->overlay)
        return view->pages[view->overlay]->type(view, input.key);
    if (action == ACTION_TOGGLE_NTH)
        return toggle_numbered(view, input.key - '1');
    for (enum page_id page = PAGE_NONE + 1; !handler && page < PAGE_COUNT; page++)
        handler = view->pages[page]->global_keys[action];
    handler = handler ? handler : handlers[action];
    return handler ? handler(view, action) : NO_REQUEST;
}

struct request view_handle(struct view *view, struct input input)
{
    const enum action action = action_of_key(input.key);
    const bool works_anywhere =
        action == ACTION_REDRAW || (action == ACTION_QUIT && input.key != 'q');

    buffer_clear(&view->message);
    view->peak_search.open = false;
    if (works_anywhere || !view_prepare(view))
        return action == ACTION_REDRAW || action == ACTION_QUIT ? pass_on(view, action)
                                                                : NO_REQUEST;

    /* Not at a click, whose second half must find its row where it was. */
    if (input.key < PRESS_CLICK)
        view_dismiss_notes(view);

    struct request request = dispatch(view, input, action);
    for (enum page_id page = PAGE_NONE + 1; !request.kind && page < PAGE_COUNT; page++)
        if (view->pages[page]->follow_up)
            request = view->pages[page]->follow_up(view);
    if (handlers[action] != step_in_time || view->overlay)
        series_forget(view);
    return request;
}
