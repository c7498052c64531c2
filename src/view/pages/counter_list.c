/* The page with one row for each counter. */
#include "view/actions.h"
#include "view/baseline.h"
#include "view/draw.h"

enum field {
    FIELD_STATE,
    FIELD_RATE,
    FIELD_TOTAL,
    FIELD_COVERAGE,
    FIELD_COUNT,
};

static const struct {
    const char *heading;
    int width;
    enum counter_order order;
} fields[FIELD_COUNT] = {
    [FIELD_STATE] = {"STATE", 13, COUNTERS_AS_GIVEN},
    [FIELD_RATE] = {"RATE", 14, COUNTERS_BY_RATE},
    [FIELD_TOTAL] = {"TOTAL", 16, COUNTERS_BY_TOTAL},
    [FIELD_COVERAGE] = {"COVERAGE", 9, COUNTERS_AS_GIVEN},
};

enum {
    MIN_NAME = 16,
    WIDEST_NAME = 64,
};

struct counter_list {
    enum counter_order order;
    struct counter_items rows;
    struct scroller scroller;
};

static const struct hint hints[] = {
    {"Space", "toggle", ' ', 3}, {"r", "reset", 'r', 6},  {"<>", "sort", '>', 9},
    {"z", "zeros", 'z', 5},      {"/", "filter", '/', 8}, {"Enter", "zoom", PRESS_ENTER, 4},
    {"v", "columns", 'v', 7},    {"s", "save", 's', 10},  {0},
};

struct page_plan {
    int name;
    int widths[FIELD_COUNT]; /* 0 for what is left out */
};

static bool prepare(struct view *view)
{
    struct counter_list *list = view->states[PAGE_COUNTERS];
    struct counter_items *listed = &list->rows;
    size_t *cursor = &list->scroller.cursor;
    const struct counter_query query = {
        .order = list->order,
        .inverted = view->settings.inverted,
        .raw = view->settings.basis.raw,
        .baseline = view->baseline,
        .hide_zero = view->settings.hide_zero,
        .filter = *view->filter.text ? view->filter.text : NULL,
    };

    if (!counters_listed(view->frame, &query, &view->derived.arena, listed))
        return false;
    *cursor = MIN(*cursor, MAX(listed->count, 1) - 1);
    for (size_t i = 0; i < listed->count; i++)
        if (strcmp(listed->items[i].name, buffer_text(&view->selected)) == 0)
            *cursor = i;
    return true;
}

static struct page_plan plan_page(const struct view *view, int width)
{
    const struct counter_list *list = view->states[PAGE_COUNTERS];
    const bool totals_first = list->order == COUNTERS_BY_TOTAL ||
                              (list->order == COUNTERS_AS_GIVEN && view->settings.basis.totals);
    const enum field by_need[] = {
        totals_first ? FIELD_TOTAL : FIELD_RATE,
        totals_first ? FIELD_RATE : FIELD_TOTAL,
        FIELD_STATE,
        FIELD_COVERAGE,
    };
    struct page_plan plan = {0};

    for (size_t i = 0; i < COUNT_OF(by_need); i++) {
        const int wanted = fields[by_need[i]].width;

        if (!i || width - wanted >= MIN_NAME)
            plan.widths[by_need[i]] = MIN(wanted, width);
        width -= plan.widths[by_need[i]];
    }
    plan.name = MIN(width, WIDEST_NAME);
    return plan;
}

static void draw_heading(struct view *view, const struct page_plan *plan, struct pen pen)
{
    const struct counter_list *list = view->states[PAGE_COUNTERS];
    const struct glyphs *glyphs = pen.grid->glyphs;
    const char *mark = view->settings.inverted ? glyphs->ascending : glyphs->descending;

    pen_restyle(pen, STYLE_HEADING);
    add_zone(view, TARGET_HEADING, COUNTERS_AS_GIVEN, pen);

    struct pen name = pen_take(&pen, plan->name);
    pen_text(&name, STYLE_HEADING, "  COUNTER");
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        const struct pen span = pen_take(&pen, plan->widths[field]);
        const bool sorted = fields[field].order && fields[field].order == list->order;
        const struct readout heading = readout_printf(sorted ? STYLE_SORTED : STYLE_HEADING, "%s%s",
                                                      sorted ? mark : "", fields[field].heading);

        add_zone(view, TARGET_HEADING, fields[field].order, span);
        pen_restyle(span, heading.style);
        pen_number(span, heading.style, heading.text);
    }
}

static void fill_state(struct view *view, const struct counter_item *counter,
                       struct readout cells[FIELD_COUNT])
{
    const struct counter_status status =
        counter_status(view->frame, counter, view->settings.basis.totals);

    cells[FIELD_STATE] = status.enabled && status.disabled
                             ? counter_condition(&status)
                             : readout_printf(readout_state(status.state).style, "%s",
                                              event_state_names[status.state]);
    cells[FIELD_COVERAGE] = readout_coverage(status.coverage);
    /* A family is not summed: one of its events may be the sum of the others. */
    if (counter->family)
        cells[FIELD_TOTAL] =
            readout_printf(STYLE_FAINT, "%zu/%zu active", status.active, status.events);
}

static void fill_values(struct view *view, struct column column, struct readout cells[FIELD_COUNT])
{
    const struct frame *frame = view->frame;
    const struct basis basis = {.raw = view->settings.basis.raw};

    cells[FIELD_RATE] = readout_quantity(frame->schema, column, basis,
                                         column_value(frame, &frame->all, column, basis));
    cells[FIELD_TOTAL] = readout_total(frame, &frame->all, column, basis.raw);
}

static struct readout change_of(struct view *view, struct column column, bool totals)
{
    const struct basis basis = {totals, view->settings.basis.raw};

    return readout_change(readout_quantity, view->frame->schema, column, basis,
                          counter_value(view->frame, column, basis, view->baseline));
}

static void fill_changes(struct view *view, struct column column, struct readout cells[FIELD_COUNT])
{
    cells[FIELD_RATE] = change_of(view, column, false);
    cells[FIELD_TOTAL] = change_of(view, column, true);
}

static void draw_name(struct view *view, const struct counter_item *counter, struct pen pen)
{
    const struct schema *schema = view->frame->schema;
    const struct column column = counter->column;
    const bool is_event = !counter->family && column.kind == COLUMN_EVENT;
    const bool in_family = is_event && *schema->events[column.index].label.family;
    const char *mark = counter->family ? "" : readout_caveat(schema, column);

    if (in_family)
        pen_take(&pen, 2);

    struct pen name = pen_take(
        &pen, MIN(text_cells(pen.grid->glyphs, counter->name), pen_room(&pen) - (int)strlen(mark)));
    if (in_family)
        pen_tail(&name, STYLE_PLAIN, counter->name); /* they differ at the end */
    else
        pen_text(&name, counter->family ? STYLE_STRONG : STYLE_PLAIN, counter->name);
    pen_text(&pen, STYLE_WARNING, mark);
}

static void draw_row(struct view *view, const struct page_plan *plan, struct pen line, size_t place)
{
    const struct counter_list *list = view->states[PAGE_COUNTERS];
    const struct counter_item *counter = &list->rows.items[place];
    const bool selected = place == list->scroller.cursor;
    struct readout cells[FIELD_COUNT] = {0};
    struct pen pen = line;
    struct pen name = pen_take(&pen, plan->name);

    if (counter->column.kind == COLUMN_EVENT)
        fill_state(view, counter, cells);
    if (!counter->family)
        (view->baseline ? fill_changes : fill_values)(view, counter->column, cells);
    pen_text(&name, STYLE_PLAIN, selected ? "> " : "  ");
    draw_name(view, counter, name);
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        struct pen span = pen_take(&pen, plan->widths[field]);

        pen_take(&span, 1);
        pen_number(span, cells[field].style, cells[field].text);
    }
    if (selected)
        pen_restyle(line, STYLE_SELECTED);
}

static void draw_title(struct view *view, struct pen pen)
{
    const struct counter_list *list = view->states[PAGE_COUNTERS];
    const struct scroller *rows = &list->scroller;

    picture_rule_begin(&pen, STYLE_ACCENT, "Counters");
    if (*view->filter.text) {
        pen_text(&pen, STYLE_ACCENT, " matching '");
        pen_text(&pen, STYLE_ACCENT, view->filter.text);
        pen_text(&pen, STYLE_ACCENT, "'");
    }
    if (view->settings.hide_zero)
        pen_text(&pen, STYLE_ACCENT, ", zeros hidden");
    picture_rule_end(&pen, window_remark(rows->top, rows->page, list->rows.count).text);
}

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    struct counter_list *list = view->states[PAGE_COUNTERS];
    const struct page_plan plan = plan_page(view, grid->width);
    const struct band rows = layout->parts[PART_LOWER_ROWS];
    const size_t end = scroller_settle(&list->scroller, list->rows.count, rows.height);
    const size_t top = list->scroller.top;

    draw_title(view, band_pen(grid, layout->parts[PART_LOWER_TITLE]));
    draw_heading(view, &plan, band_pen(grid, layout->parts[PART_LOWER_HEADING]));
    add_rows_zone(view, TARGET_ROW, top, rows);
    for (size_t place = top; place < end; place++)
        draw_row(view, &plan, grid_pen(grid, rows.y + (int)(place - top)), place);
}

static struct counter_item selected_counter(struct view *view)
{
    const struct counter_list *list = view->states[PAGE_COUNTERS];

    return list->rows.count ? list->rows.items[list->scroller.cursor] : (struct counter_item){0};
}

static struct list list_of(struct view *view)
{
    struct counter_list *list = view->states[PAGE_COUNTERS];

    return (struct list){&list->scroller, list->rows.count};
}

static struct request change_order(struct view *view, enum action action)
{
    struct counter_list *list = view->states[PAGE_COUNTERS];

    list->order = (enum counter_order)scroller_neighbour(list->order, COUNTER_ORDER_COUNT, action);
    view_invalidate(view);
    return NO_REQUEST;
}

static struct request zoom(struct view *view, UNUSED enum action action)
{
    const struct counter_item counter = selected_counter(view);

    if (!counter.name || counter.family)
        return view_message(view, "Select one counter to see it by CPU and thread");
    view_select(view, counter.name);
    view_zoom_in(view, PAGE_TABLES, &view->levels[0].subject.key)->one_counter = true;
    return split_selected(view);
}

static struct request click(struct view *view, UNUSED enum target heading, size_t order)
{
    struct counter_list *list = view->states[PAGE_COUNTERS];

    view->settings.inverted ^= order == list->order;
    list->order = (enum counter_order)order;
    view_invalidate(view);
    return NO_REQUEST;
}

static struct request show_or_leave(struct view *view, UNUSED enum action action)
{
    const bool leaving = view->levels[0].page == PAGE_COUNTERS;

    view->filter.text[0] = '\0';
    view_start_over(view, leaving ? PAGE_TABLES : PAGE_COUNTERS);
    return leaving ? split_selected(view) : NO_REQUEST;
}

static struct request hide_zero(struct view *view, UNUSED enum action action)
{
    view->settings.hide_zero = !view->settings.hide_zero;
    if (view_page(view) != &counter_list_page)
        view_message(view, "Counters at zero are %s in the list of counters, which v shows",
                     view->settings.hide_zero ? "hidden" : "shown");
    view_invalidate(view);
    return NO_REQUEST;
}

const struct page counter_list_page = {
    .state_size = sizeof(struct counter_list),
    .shows_counters = true,
    .hints = hints,
    .prepare = prepare,
    .draw = draw,
    .other_hints = time_hints,
    .list = list_of,
    .counter = selected_counter,
    .keys = {[ACTION_BASELINE] = toggle_baseline,
             [ACTION_LEFT] = change_order,
             [ACTION_RIGHT] = change_order,
             [ACTION_ZOOM] = zoom},
    .global_keys = {[ACTION_BY_COUNTER] = show_or_leave, [ACTION_HIDE_ZERO] = hide_zero},
    .click = click,
};
