/* The page with one thread's functions. */
#include "countertop/view/functions.h"

#include <inttypes.h>

#include "view/state.h"
#include "view/widgets/pictures.h"

enum {
    SHARE_WIDTH = 7,
    SAMPLES_WIDTH = 9,
    BAR_WIDTH = 10,
    OBJECT_WIDTH = 20,
    WIDE = 72, /* room for bars and objects */
};

struct function_list {
    struct function_report report;
    struct scroller scroller;
};

static const struct hint hints[] = {
    {"Esc", "back", PRESS_ESCAPE, 0},
    {"Up Down", "callers", PRESS_DOWN, 3},
    {"s", "save", 's', 4},
    {0},
};

static void leave(struct view *view)
{
    struct function_list *list = view->states[PAGE_FUNCTIONS];

    arena_free(&list->report.arena);
    *list = (struct function_list){0};
}

const struct function_report *view_functions(const struct view *view)
{
    const struct function_list *list = view->states[PAGE_FUNCTIONS];

    return view_page(view) == &functions_page ? &list->report : NULL;
}

void view_show_functions(struct view *view, const struct function_report *report)
{
    struct function_list *list = view->states[PAGE_FUNCTIONS];
    const size_t cursor = list->scroller.cursor;

    for (size_t i = 0; cursor && cursor < list->report.count && i < report->count; i++) {
        const struct function_row *selected = &list->report.functions[cursor];

        if (strcmp(report->functions[i].name, selected->name) == 0 &&
            strcmp(report->functions[i].object, selected->object) == 0)
            list->scroller.cursor = i;
    }
    arena_free(&list->report.arena);
    list->report = *report;
}

static void draw_names(struct pen pen, const char *name, const char *object, enum style style)
{
    const int object_width = pen.grid->width >= WIDE ? OBJECT_WIDTH : 0;
    struct pen function = pen_take(&pen, pen_room(&pen) - object_width);
    const char *slash = strrchr(object, '/');

    pen_text(&function, style, name);
    pen_take(&pen, 1);
    pen_text(&pen, style == STYLE_PLAIN ? STYLE_FAINT : style, slash ? slash + 1 : object);
}

static struct pen take_bar(struct pen *pen)
{
    pen_take(pen, 2);

    const struct pen bar = pen_take(pen, pen->grid->width >= WIDE ? BAR_WIDTH : 0);
    pen_take(pen, pen_room(&bar) > 0);
    return bar;
}

static void draw_share(struct pen *pen, uint64_t samples, uint64_t of)
{
    const double share = of ? (double)samples / (double)of : 0;

    pen_number(pen_take(pen, SHARE_WIDTH), STYLE_STRONG,
               readout_printf(STYLE_PLAIN, "%.1f%%", 100 * share).text);
    pen_number(pen_take(pen, SAMPLES_WIDTH), STYLE_PLAIN,
               readout_printf(STYLE_PLAIN, "%" PRIu64, samples).text);
    picture_bar(take_bar(pen), share, false);
}

static void draw_heading(struct pen pen)
{
    pen_restyle(pen, STYLE_HEADING);
    pen_take(&pen, 1);
    pen_number(pen_take(&pen, SHARE_WIDTH), STYLE_HEADING, "SHARE");
    pen_number(pen_take(&pen, SAMPLES_WIDTH), STYLE_HEADING, "SAMPLES");
    take_bar(&pen);
    draw_names(pen, "FUNCTION", "OBJECT", STYLE_HEADING);
}

static void draw_functions(struct function_list *list, struct grid *grid, struct band band)
{
    const struct function_report *report = &list->report;
    const size_t end = scroller_settle(&list->scroller, report->count, band.height);

    if (!report->count)
        paragraph_draw(grid, band, STYLE_FAINT,
                       "  No samples yet: they come when the thread runs.");
    for (size_t place = list->scroller.top; place < end; place++) {
        const struct function_row *function = &report->functions[place];
        const struct pen line = grid_pen(grid, band.y + (int)(place - list->scroller.top));
        struct pen pen = line;

        pen_text(&pen, STYLE_PLAIN, place == list->scroller.cursor ? ">" : " ");
        draw_share(&pen, function->samples, report->samples);
        draw_names(pen, function->name, function->object, STYLE_PLAIN);
        if (place == list->scroller.cursor)
            pen_restyle(line, STYLE_SELECTED);
    }
}

static void draw_callers(const struct function_row *function, struct grid *grid, struct band band)
{
    struct pen pen = grid_pen(grid, band.y);

    picture_rule_begin(&pen, STYLE_ACCENT, "Callers of ");
    pen_text(&pen, STYLE_ACCENT, function->name);
    picture_rule_end(&pen, "");
    for (size_t i = 0; i < function->caller_count && (int)i + 1 < band.height; i++) {
        pen = grid_pen(grid, band.y + 1 + (int)i);
        pen_take(&pen, 1);
        draw_share(&pen, function->callers[i].samples, function->samples);
        pen_text(&pen, STYLE_PLAIN, function->callers[i].name);
    }
}

static void draw_title(struct view *view, const struct function_report *report, struct pen pen)
{
    const struct readout missed = readout_printf(
        STYLE_PLAIN, "%" PRIu64 " lost, %" PRIu64 " throttled", report->lost, report->throttled);
    struct buffer title = {0};

    buffer_puts(&title, "Functions of ");
    write_key_name(&title, &view_level(view)->subject.key);
    buffer_printf(&title, ": %" PRIu64 " samples of %s", report->samples,
                  report->event ? report->event : "");
    picture_title(pen, buffer_text(&title), report->lost || report->throttled ? missed.text : "");
    buffer_free(&title);
}

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    struct function_list *list = view->states[PAGE_FUNCTIONS];
    const struct band band = layout->parts[PART_LOWER_ROWS];
    const struct function_report *report = &list->report;
    const int callers = band.height >= 9 ? MIN(band.height / 3, 9) : 0;
    const int noted = paragraph_draw(grid, (struct band){band.y, MIN(band.height / 4, 2)},
                                     STYLE_WARNING, report->note ? report->note : "");
    const int headed = band.height > 1;
    const struct band rows = {band.y + noted + headed, band.height - noted - headed - callers};

    draw_title(view, report, band_pen(grid, layout->parts[PART_LOWER_TITLE]));
    if (headed)
        draw_heading(grid_pen(grid, rows.y - 1));
    draw_functions(list, grid, rows);
    if (callers && report->count)
        draw_callers(&report->functions[list->scroller.cursor], grid,
                     (struct band){rows.y + rows.height, callers});
    add_rows_zone(view, TARGET_ROW, list->scroller.top, rows);
}

static struct list list_of(struct view *view)
{
    struct function_list *list = view->states[PAGE_FUNCTIONS];

    return (struct list){&list->scroller, list->report.count};
}

const struct page functions_page = {
    .state_size = sizeof(struct function_list),
    .hints = hints,
    .leave = leave,
    .draw = draw,
    .list = list_of,
};
