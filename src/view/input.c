/* From a key to what it does. */
#include "view/series.h"

static const struct request no_request;

static struct request flip(struct view *view, enum action action)
{
    bool *const switches[ACTION_COUNT] = {
        [ACTION_INVERT] = &view->settings.inverted,     [ACTION_ORDER_BY_ID] = &view->by_id,
        [ACTION_TOTALS] = &view->settings.basis.totals, [ACTION_RAW] = &view->settings.basis.raw,
        [ACTION_HIDE_ZERO] = &view->settings.hide_zero,
    };

    *switches[action] = !*switches[action];
    if (action == ACTION_HIDE_ZERO && view_level(view)->page != PAGE_COUNTERS)
        view_message(view, "Counters at zero are %s in the list of counters, which v shows",
                     view->settings.hide_zero ? "hidden" : "shown");
    view_invalidate(view);
    return no_request;
}

static struct request group_threads(struct view *view, enum action action)
{
    const unsigned step = action == ACTION_GROUP_THREADS ? 1 : THREAD_GROUPING_COUNT - 1;
    struct level *level = view_level(view);

    level->grouping = (level->grouping + step) % THREAD_GROUPING_COUNT;
    level->cpus_focused = false;
    pane_deselect(&level->threads);
    view_invalidate(view);
    return no_request;
}

static struct request group_cpus(struct view *view, enum action action)
{
    enum cpu_grouping *grouping = &view->settings.cpu_grouping;

    (void)action;
    view->heat_map = !view->heat_map && *grouping == GROUP_BY_CPU;
    if (!view->heat_map)
        *grouping = (*grouping + 1) % CPU_GROUPING_COUNT;
    if (view->cpus.selected && !view->heat_map)
        pane_select(&view->cpus, 0);
    view_invalidate(view);
    return no_request;
}

static struct request switch_page(struct view *view, enum action action)
{
    (void)action;
    view->filter.text[0] = '\0';
    view_start_over(view, view->levels[0].page == PAGE_COUNTERS ? PAGE_TABLES : PAGE_COUNTERS);
    return view->levels[0].page == PAGE_TABLES ? split_selected(view) : no_request;
}

static struct request open_prompt(struct view *view, enum action action)
{
    view->overlay = action == ACTION_FILTER ? OVERLAY_FILTER : OVERLAY_JUMP;
    view->prompt = (struct typed_line){0};
    if (action == ACTION_FILTER && view->levels[0].page == PAGE_COUNTERS)
        view_start_over(view, PAGE_COUNTERS);
    return no_request;
}

static struct request open_pager(struct view *view, enum action action)
{
    struct pager *pager = &view->pager;

    view->overlay = OVERLAY_PAGER;
    buffer_clear(&pager->text);
    pager->top = 0;
    pager->title = action == ACTION_HELP ? "Help" : "Report";
    if (action == ACTION_HELP) {
        write_help(&pager->text);
        return no_request;
    }
    view_describe(view, CHARSET_UTF8, &pager->text);
    return (struct request){.kind = view->settings.local ? REQUEST_REPORT : REQUEST_NONE};
}

static struct request pass_on(struct view *view, enum action action)
{
    static const enum request_kind requests[ACTION_COUNT] = {
        [ACTION_SAVE_TEXT] = REQUEST_SAVE_TEXT,
        [ACTION_SAVE_JSON] = REQUEST_SAVE_JSON,
        [ACTION_REDRAW] = REQUEST_REDRAW,
        [ACTION_QUIT] = REQUEST_QUIT,
    };

    (void)view;
    return (struct request){.kind = requests[action]};
}

static key_handler *const handlers[ACTION_COUNT] = {
    [ACTION_NONE] = pass_on,
    [ACTION_TOGGLE] = act_on_counter,
    [ACTION_ENABLE] = act_on_counter,
    [ACTION_DISABLE] = act_on_counter,
    [ACTION_RESET] = act_on_counter,
    [ACTION_REMOVE] = act_on_counter,
    [ACTION_ENABLE_ALL] = act_on_all,
    [ACTION_DISABLE_ALL] = act_on_all,
    [ACTION_RESET_ALL] = act_on_all,
    [ACTION_ADD] = open_picker,
    [ACTION_CHOOSE_SET] = open_picker,
    [ACTION_LEFT] = move_sideways,
    [ACTION_RIGHT] = move_sideways,
    [ACTION_INVERT] = flip,
    [ACTION_ORDER_BY_ID] = flip,
    [ACTION_UP] = move_selection,
    [ACTION_DOWN] = move_selection,
    [ACTION_PAGE_UP] = move_selection,
    [ACTION_PAGE_DOWN] = move_selection,
    [ACTION_FIRST] = move_selection,
    [ACTION_LAST] = move_selection,
    [ACTION_NEXT_PANE] = switch_pane,
    [ACTION_ZOOM] = zoom_in,
    [ACTION_BACK] = go_back,
    [ACTION_TOTALS] = flip,
    [ACTION_RAW] = flip,
    [ACTION_GROUP_THREADS] = group_threads,
    [ACTION_GROUP_THREADS_BACK] = group_threads,
    [ACTION_GROUP_CPUS] = group_cpus,
    [ACTION_FILTER] = open_prompt,
    [ACTION_BY_COUNTER] = switch_page,
    [ACTION_HIDE_ZERO] = flip,
    [ACTION_MORE] = act_on_delay,
    [ACTION_LESS] = act_on_delay,
    [ACTION_PAUSE] = toggle_pause,
    [ACTION_EARLIER] = step_in_time,
    [ACTION_LATER] = step_in_time,
    [ACTION_MUCH_EARLIER] = step_in_time,
    [ACTION_MUCH_LATER] = step_in_time,
    [ACTION_PEAK] = go_to_peak,
    [ACTION_JUMP] = open_prompt,
    [ACTION_SAVE_TEXT] = pass_on,
    [ACTION_SAVE_JSON] = pass_on,
    [ACTION_REPORT] = open_pager,
    [ACTION_HELP] = open_pager,
    [ACTION_REDRAW] = pass_on,
    [ACTION_QUIT] = pass_on,
};

static struct request key_in_pager(struct view *view, enum action action)
{
    if (action == ACTION_SAVE_TEXT)
        return pass_on(view, action);
    if (!pager_move(&view->pager, action))
        view->overlay = OVERLAY_NONE;
    return no_request;
}

static struct request key_in_picker(struct view *view, uint32_t key)
{
    if (key == PRESS_ENTER)
        return choose_from_picker(view);
    if (key == PRESS_ESCAPE) {
        picker_free(&view->picker);
        view->overlay = OVERLAY_NONE;
    } else {
        picker_handle(&view->picker, key);
    }
    return no_request;
}

/* The filter acts as it is typed. */
static struct request key_in_filter(struct view *view, uint32_t key)
{
    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        view->overlay = OVERLAY_NONE;
    if (key == PRESS_ESCAPE)
        view->filter.text[0] = '\0';
    else if (line_edit(&view->filter, key))
        pane_deselect(&view_level(view)->threads);
    else
        move_selection(view, action_of_key(key));
    view_invalidate(view);
    return no_request;
}

static struct request key_in_jump(struct view *view, uint32_t key)
{
    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        view->overlay = OVERLAY_NONE;
    if (key == PRESS_ENTER && *view->prompt.text)
        return jump_to_typed_time(view);
    line_edit(&view->prompt, key);
    return no_request;
}

static struct request dispatch(struct view *view, struct input input, enum action action)
{
    if (input.key >= PRESS_CLICK)
        return handle_mouse(view, input);
    switch (view->overlay) {
    case OVERLAY_PAGER:
        return key_in_pager(view, action);
    case OVERLAY_EVENTS:
    case OVERLAY_SETS:
        return key_in_picker(view, input.key);
    case OVERLAY_FILTER:
        return key_in_filter(view, input.key);
    case OVERLAY_JUMP:
        return key_in_jump(view, input.key);
    case OVERLAY_NONE:
        break;
    }
    if (action == ACTION_TOGGLE_NTH)
        return toggle_numbered(view, input.key - '1');
    return handlers[action](view, action);
}

struct request view_handle(struct view *view, struct input input)
{
    const enum action action = action_of_key(input.key);
    const bool works_anywhere =
        action == ACTION_REDRAW || (action == ACTION_QUIT && input.key != 'q');

    buffer_clear(&view->message);
    if (works_anywhere || !view_prepare(view))
        return action == ACTION_REDRAW || action == ACTION_QUIT ? pass_on(view, action)
                                                                : no_request;

    const struct request request = dispatch(view, input, action);
    if (handlers[action] != step_in_time || view->overlay)
        series_forget(view);
    return request;
}
