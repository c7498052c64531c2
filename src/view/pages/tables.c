/* The page with CPUs above threads: its keys, and which panes it has. */
#include "view/pages/tables.h"

#include "view/actions.h"
#include "view/baseline.h"
#include "view/draw.h"
#include "view/pages/functions.h"
#include "view/waits.h"

static const struct hint hints[] = {
    {"1-9", "toggle", 0, 4},
    {"<>", "sort", '>', 3},
    {"r", "reset", 'r', 9},
    {"t", "totals", 't', 4},
    {"a", "add", 'a', 7},
    {"/", "filter", '/', 4},
    {"w", "waits", 'w', 6},
    {"g", "group", 'g', 6},
    {"F5", "tree", PRESS_F5, 9},
    {"c", "CPUs", 'c', 12},
    {"Tab", "pane", PRESS_TAB, 13},
    {"Enter", "zoom", PRESS_ENTER, 5},
    {"f", "functions", 'f', 14},
    {"y", "syscalls", 'y', 15},
    {"Z", "pause", 'Z', 11},
    {"s", "save", 's', 8},
    {0},
};

/* For counting that goes on elsewhere, or has ended. */
static const struct hint for_watching[] = {
    {"<>", "sort", '>', 3},
    {"t", "totals", 't', 4},
    {"/", "filter", '/', 7},
    {"g", "group", 'g', 6},
    {"F5", "tree", PRESS_F5, 8},
    {"c", "CPUs", 'c', 9},
    {"Tab", "pane", PRESS_TAB, 10},
    {"Enter", "zoom", PRESS_ENTER, 5},
    {"Z", "pause", 'Z', 8},
    {"s", "save", 's', 8},
    {0},
};

static const struct hint for_zoom[] = {
    {"Esc", "back", PRESS_ESCAPE, 0}, {"<>", "sort", '>', 3}, {"t", "totals", 't', 7},
    {"/", "filter", '/', 6},          {"g", "group", 'g', 5}, {"Enter", "zoom", PRESS_ENTER, 4},
    {"f", "functions", 'f', 9},       {"s", "save", 's', 8},  {0},
};

static const struct hint for_tree[] = {
    {"F5", "list", PRESS_F5, 3},
    {"k", "fold", 'k', 4},
    {"K", "fold all", 'K', 5},
    {"<>", "sort", '>', 6},
    {"t", "totals", 't', 4},
    {"/", "filter", '/', 7},
    {"C", "commands", 'C', 9},
    {"Enter", "zoom", PRESS_ENTER, 8},
    {0},
};

/* The bar's legend stands in for keys. */
static const struct hint for_waits[] = {
    {"u", "user", 0, 0},    {"s", "system", 0, 0},
    {"R", "runq", 0, 0},    {"D", "blocked", 0, 0},
    {".", "asleep", 0, 3},  {"W", "rivals", 'W', 3},
    {"w", "back", 'w', 4},  {"<>", "sort", '>', 5},
    {"g", "group", 'g', 6}, {0},
};

static const struct hint *other_hints(const struct view *view)
{
    if (view->shows_waits)
        return for_waits;
    if (view->levels[view->depth].tree.shown && !time_hints(view))
        return for_tree;
    if (view->depth)
        return for_zoom;
    return time_hints(view) ?: view->settings.local && !view->ended ? NULL : for_watching;
}

static bool prepare(struct view *view)
{
    return prepare_cpus(view) && prepare_threads(view);
}

static void measure(struct view *view, const struct grid *grid, struct layout_wishes *wishes)
{
    int *lines = wishes->lines;

    (void)prepare_choice(view); /* without memory, less is said of the selected row */
    lines[PART_UPPER_TITLE] = lines[PART_UPPER_HEADING] = 1;
    lines[PART_UPPER_ROWS] = cpu_pane_height(view, grid);
    lines[PART_DETAIL] +=
        view_selected_pane(view) == &view_level(view)->threads && view->derived.chosen_process;
    wishes->upper_first = focused_pane(view) == &view->cpus;
    if (!view_has_threads(view))
        lines[PART_LOWER_TITLE] = lines[PART_LOWER_HEADING] = lines[PART_LOWER_ROWS] = 0;
}

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    const struct table_plan plan = plan_table(view, grid);

    if (layout->parts[PART_UPPER_ROWS].height)
        draw_cpu_pane(view, &plan, grid, layout);
    if (layout->parts[PART_LOWER_ROWS].height)
        draw_thread_pane(view, &plan, grid, layout);
}

static struct request select_column(struct view *view, size_t place)
{
    view->by_id = false;
    view_select(view, column_name(view->frame->schema, view->derived.columns[place]));
    return split_selected(view);
}

static struct request move_sideways(struct view *view, enum action action)
{
    return select_column(view, scroller_neighbour(view->derived.selected_column,
                                                  view->derived.column_count, action));
}

static struct request switch_pane(struct view *view, UNUSED enum action action)
{
    struct level *level = view_level(view);

    level->cpus_focused = !level->cpus_focused;
    if (!view->cpus.selected)
        pane_select(&view->cpus, 0);
    return NO_REQUEST;
}

static struct request group_cpus(struct view *view, UNUSED enum action action)
{
    struct tables *tables = view->states[PAGE_TABLES];
    enum cpu_grouping *grouping = &view->settings.cpu_grouping;

    tables->heat_map = !tables->heat_map && *grouping == GROUP_BY_CPU;
    if (!tables->heat_map)
        *grouping = (*grouping + 1) % CPU_GROUPING_COUNT;
    if (view->cpus.selected && !tables->heat_map)
        pane_select(&view->cpus, 0);
    view_invalidate(view);
    return NO_REQUEST;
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
        view_zoom_in(view, PAGE_TABLES, &view->cpus.selection.key)->grouping = grouping;
}

static struct request zoom(struct view *view, enum action action)
{
    struct pane *pane = focused_pane(view);

    if (!pane->selected)
        pane_select(pane, pane->scroller.top);
    if (!pane->selected)
        return NO_REQUEST;

    const struct listing_entry entry = pane_selected(pane);
    if (!view_has_threads(view))
        view_message(view, "Threads are not counted here");
    else if (!view_may_zoom_in(view, PAGE_TABLES))
        return NO_REQUEST;
    else if (entry.kind == ENTRY_IDLE || entry.kind == ENTRY_UNATTRIBUTED)
        view_message(view, "These counts belong to no thread");
    else if (entry.kind == ENTRY_THREAD || action == ACTION_FUNCTIONS)
        return open_functions(view, &pane->selection.key, &entry);
    else if (pane == &view->cpus)
        zoom_into_cpus(view);
    else
        view_zoom_in(view, PAGE_TABLES, &pane->selection.key);
    return NO_REQUEST;
}

static struct pane *pane_at(struct view *view, enum target target)
{
    if (target == TARGET_UPPER_ROW)
        return &view->cpus;
    return target == TARGET_ROW ? &view_level(view)->threads : focused_pane(view);
}

static struct request click(struct view *view, enum target target, size_t place)
{
    struct pane *pane = pane_at(view, target);

    if (target != TARGET_HEADING) {
        if (pane == view_selected_pane(view) && pane->scroller.cursor == place)
            return zoom(view, ACTION_ZOOM);
        view_level(view)->cpus_focused = pane == &view->cpus;
        pane_select(pane, place);
    } else if (place == view->derived.selected_column && !view->by_id) {
        view->settings.inverted = !view->settings.inverted;
        view_invalidate(view);
    } else if (place < view->derived.column_count) {
        return select_column(view, place);
    }
    return NO_REQUEST;
}

static void scroll(struct view *view, enum target under_mouse, ptrdiff_t rows)
{
    pane_scroll(pane_at(view, under_mouse), rows);
}

const struct page tables_page = {
    .state_size = sizeof(struct tables),
    .shows_counters = true,
    .hints = hints,
    .prepare = prepare,
    .measure = measure,
    .draw = draw,
    .other_hints = other_hints,
    .pane = focused_pane,
    .keys = {[ACTION_LEFT] = move_sideways,
             [ACTION_RIGHT] = move_sideways,
             [ACTION_BASELINE] = toggle_baseline,
             [ACTION_WAITS] = toggle_waits,
             [ACTION_RIVALS] = show_rivals,
             [ACTION_NEXT_PANE] = switch_pane,
             [ACTION_FOLD] = fold_branches,
             [ACTION_FOLD_LEVEL] = fold_branches,
             [ACTION_ZOOM] = zoom,
             [ACTION_FUNCTIONS] = zoom},
    .global_keys = {[ACTION_GROUP_THREADS] = cycle_grouping,
                    [ACTION_GROUP_THREADS_BACK] = cycle_grouping,
                    [ACTION_TREE] = toggle_tree,
                    [ACTION_GROUP_CPUS] = group_cpus},
    .click = click,
    .scroll = scroll,
};
