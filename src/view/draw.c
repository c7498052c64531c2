/* The whole screen: which parts it has, and where. */
#include "view/draw.h"

#include <inttypes.h>
#include <limits.h>

#include "view/widgets/pictures.h"

enum {
    MAX_GRAPH_LINES = 4
};

/* Without memory for a zone, a click there does nothing. */
void add_zone(struct view *view, enum target target, size_t index, struct pen span)
{
    (void)VECTOR_PUSH(&view->zones, (struct zone){target, index, {span.y, 1}, span.x, span.end});
}

void add_rows_zone(struct view *view, enum target target, size_t top, struct band band)
{
    (void)VECTOR_PUSH(&view->zones, (struct zone){target, top, band, 0, INT_MAX});
}

struct readout window_remark(size_t top, size_t page, size_t count)
{
    if (count <= page || !page)
        return (struct readout){0};
    return readout_printf(STYLE_PLAIN, "%zu-%zu of %zu", top + 1, MIN(top + page, count), count);
}

static bool covers_page(enum overlay overlay)
{
    return overlay == OVERLAY_PAGER || overlay == OVERLAY_EVENTS || overlay == OVERLAY_SETS;
}

static struct layout_wishes wishes_of(struct view *view, struct grid *grid)
{
    const enum page page = view_level(view)->page;
    struct layout_wishes wishes = {0};
    int *lines = wishes.lines;

    lines[PART_HEADER] = lines[PART_LOWER_TITLE] = 1;
    lines[PART_LOWER_ROWS] = INT_MAX;
    lines[PART_FOOTER] = MAX(paragraph_height(grid, buffer_text(&view->message), 3), 1);
    if (covers_page(view->overlay) || page == PAGE_FUNCTIONS)
        return wishes;

    lines[PART_LEGEND] = legend_height(view, grid);
    lines[PART_NOTES] = notes_height(view, grid);
    lines[PART_LOWER_HEADING] = lines[PART_DETAIL] = 1;
    lines[PART_GRAPH] = MAX_GRAPH_LINES;
    if (page == PAGE_COUNTERS)
        return wishes;

    lines[PART_UPPER_TITLE] = lines[PART_UPPER_HEADING] = 1;
    lines[PART_UPPER_ROWS] = cpu_pane_height(view, grid);
    wishes.upper_first = view_focused_pane(view) == &view->cpus;
    if (!view_has_threads(view))
        lines[PART_LOWER_TITLE] = lines[PART_LOWER_HEADING] = lines[PART_LOWER_ROWS] = 0;
    return wishes;
}

static void draw_title(struct pen pen, const char *title, struct readout remark)
{
    picture_rule_begin(&pen);
    pen_text(&pen, STYLE_ACCENT, title);
    picture_rule_end(&pen, remark.text);
}

static void draw_pager(struct view *view, struct grid *grid, struct pen title, struct band band)
{
    struct pager *pager = &view->pager;

    pager_draw(pager, grid, band);
    draw_title(title, pager->title, window_remark(pager->top, pager->page, pager->line_count));
}

static void draw_picker(struct view *view, struct grid *grid, struct pen title, struct band band)
{
    struct picker *picker = &view->picker;
    const struct band list = picker_draw(picker, grid, band);

    add_rows_zone(view, TARGET_LIST, picker->scroller.top, list);
    draw_title(title, view->overlay == OVERLAY_EVENTS ? "Add an event" : "Choose a set",
               readout_printf(STYLE_PLAIN, "%zu of %zu match", picker->matches.count,
                              picker->choices.count));
}

static void draw_functions(struct view *view, struct grid *grid, struct pen title, struct band band)
{
    const struct function_report *report = &view->functions.report;
    const struct band list = function_list_draw(&view->functions, grid, band);
    struct buffer name = {0};

    add_rows_zone(view, TARGET_LIST, view->functions.scroller.top, list);
    buffer_puts(&name, "Functions of ");
    write_key_name(&name, &view_level(view)->subject.key);
    buffer_printf(&name, ": %" PRIu64 " samples of %s", report->samples,
                  report->event ? report->event : "");
    draw_title(title, buffer_text(&name),
               report->lost || report->throttled
                   ? readout_printf(STYLE_PLAIN, "%" PRIu64 " lost, %" PRIu64 " throttled",
                                    report->lost, report->throttled)
                   : (struct readout){0});
    buffer_free(&name);
}

static void draw_tables(struct view *view, struct grid *grid, const struct layout *layout)
{
    const struct table_plan plan = plan_table(view, grid);

    if (layout->parts[PART_UPPER_ROWS].height)
        draw_cpu_pane(view, &plan, grid, layout);
    if (layout->parts[PART_LOWER_ROWS].height)
        draw_thread_pane(view, &plan, grid, layout);
}

static void draw_page(struct view *view, struct grid *grid, const struct layout *layout)
{
    const struct pen title = band_pen(grid, layout->parts[PART_LOWER_TITLE]);
    const struct band body = layout->parts[PART_LOWER_ROWS];

    if (view->overlay == OVERLAY_PAGER) {
        draw_pager(view, grid, title, body);
    } else if (covers_page(view->overlay)) {
        draw_picker(view, grid, title, body);
    } else if (view_level(view)->page == PAGE_FUNCTIONS) {
        draw_functions(view, grid, title, body);
    } else {
        if (view_level(view)->page == PAGE_COUNTERS)
            draw_counter_page(view, grid, layout);
        else
            draw_tables(view, grid, layout);
        draw_detail(view, grid, layout->parts[PART_DETAIL], layout->parts[PART_GRAPH]);
    }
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
    draw_page(view, grid, &layout);
    draw_footer(view, grid, layout.parts[PART_FOOTER]);
}
