/* The prompt for the filter, which acts as it is typed. */
#include "view/state.h"

static struct request open_prompt(struct view *view, UNUSED enum action action)
{
    view->overlay = PAGE_FILTER;
    /* Below the list of counters, the filter is that list's. */
    while (view_level(view)->one_counter)
        view_zoom_out(view);
    return NO_REQUEST;
}

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    line_draw(&view->filter, band_pen(grid, layout->parts[PART_FOOTER]),
              "Filter: ", "Enter keeps it, Esc clears it");
}

static struct request type(struct view *view, uint32_t key)
{
    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        view_close_overlay(view);
    if (key == PRESS_ESCAPE)
        view->filter.text[0] = '\0';
    else if (line_edit(&view->filter, key))
        pane_deselect(&view_level(view)->threads);
    else
        move_cursor(view, action_of_key(key));
    view_invalidate(view);
    return NO_REQUEST;
}

const struct page filter_overlay = {
    .is_prompt = true,
    .draw = draw,
    .global_keys = {[ACTION_FILTER] = open_prompt},
    .type = type,
};
