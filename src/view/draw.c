/* The whole screen: which parts it has, and where. */
#include "view/draw.h"

#include <limits.h>

enum {
    MAX_GRAPH_LINES = 4
};

static struct layout_wishes wishes_of(struct view *view, struct grid *grid)
{
    struct layout_wishes wishes = {0};
    int *lines = wishes.lines;

    lines[PART_HEADER] = lines[PART_LOWER_TITLE] = 1;
    lines[PART_LOWER_ROWS] = INT_MAX;
    lines[PART_FOOTER] = MAX(paragraph_height(grid, buffer_text(&view->message), 3), 1);
    if (view_front(view)->shows_counters) {
        lines[PART_LEGEND] = legend_height(view, grid);
        lines[PART_NOTES] = notes_height(view, grid);
        lines[PART_LOWER_HEADING] = lines[PART_DETAIL] = 1;
        lines[PART_GRAPH] = MAX_GRAPH_LINES;
    }
    if (view_front(view)->measure)
        view_front(view)->measure(view, grid, &wishes);
    return wishes;
}

static void draw_without_frame(const struct view *view, struct grid *grid)
{
    const char *text = view->frame   ? "countertop  out of memory"
                       : view->ended ? "countertop  there were no frames; q quits"
                                     : "countertop  waiting for the first frame; q quits";
    const int used = paragraph_draw(grid, (struct band){0, grid->height}, STYLE_FAINT, text);

    paragraph_draw(grid, (struct band){used, grid->height - used}, STYLE_WARNING,
                   buffer_text(&view->notice));
}

void view_draw(struct view *view, struct grid *grid)
{
    const struct page *page = view_front(view);
    const struct page *overlay = view->pages[view->overlay];

    view->drawn = page;
    view->zones.count = 0;
    if (!view_prepare(view)) {
        draw_without_frame(view, grid);
        return;
    }

    const struct layout_wishes wishes = wishes_of(view, grid);
    const struct layout layout = layout_plan(grid->height, &wishes);

    draw_header(view, band_pen(grid, layout.parts[PART_HEADER]));
    draw_legend(view, grid, layout.parts[PART_LEGEND]);
    draw_notes(view, grid, layout.parts[PART_NOTES]);
    page->draw(view, grid, &layout);
    if (page->shows_counters)
        draw_detail(view, grid, layout.parts[PART_DETAIL], layout.parts[PART_GRAPH]);
    if (overlay && overlay->is_prompt)
        overlay->draw(view, grid, &layout);
    else
        draw_footer(view, grid, layout.parts[PART_FOOTER]);
}
