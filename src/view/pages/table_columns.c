/* What the CPU and thread tables share: their columns, headings and values. */
#include "view/pages/tables.h"
#include "view/waits.h"

enum {
    ID_WIDTH = 8,    /* with the selection mark; seven digits hold any thread id */
    UID_WIDTH = 11,  /* likewise */
    PLACE_WIDTH = 5, /* this and the rest include the space before them */
    COUNT_WIDTH = 7,
    MIN_NAME = 9,
    USUAL_NAME = 16,
    ROOMY_NAME = 28,
    WIDEST_NAME = 64,
    PROCESS_WIDTH = 17,
    USER_WIDTH = 12,
    MIN_CGROUP = 24,
    MAX_TITLE = 24,
    MAX_PADDING = 3,
};

struct pane *focused_pane(struct view *view)
{
    struct level *level = view_level(view);

    return level->cpus_focused || !view_has_threads(view) ? &view->cpus : &level->threads;
}

bool shows_percent(const struct view *view)
{
    return view_column(view).kind == COLUMN_BUSY && !view->settings.basis.totals;
}

/* Only the window is put in order, when it is drawn. Rows that show the same %CPU keep their
 * places, which is calmer to read and less to send. */
struct ordering table_order(const struct view *view)
{
    return (struct ordering){
        .by_id = view->by_id,
        .column = view_column(view),
        .basis = view->settings.basis,
        .inverted = view->settings.inverted,
        .grain = shows_percent(view) ? 0.1 : 0,
        .limit = 1,
    };
}

struct value selected_value(const struct view *view, const struct row *row)
{
    return column_value(view->frame, row, view_column(view), view->settings.basis);
}

struct value full_scale(struct view *view)
{
    const struct listing *listing = &view->cpus.listing;
    struct value highest = {0};

    if (shows_percent(view))
        return (struct value){.number = 100, .quality = QUALITY_EXACT};
    for (size_t i = 0; i < listing->matched; i++) {
        const struct value value = selected_value(view, listing->entries[i].row);

        if (quality_has_value(value.quality) && value.number >= highest.number)
            highest = value;
    }
    return highest;
}

static int title_width(struct view *view, const struct grid *grid, struct column column)
{
    const char *title = readout_title(view->frame->schema, column, view->settings.basis);
    const int max =
        view_level(view)->one_counter ? grid->width / 2 : MIN(grid->width / 5, MAX_TITLE);

    return MIN(text_cells(grid->glyphs, title), MAX(max, 6));
}

/* With the space before it. */
static int value_width(struct view *view, const struct grid *grid, size_t place)
{
    const struct schema *schema = view->frame->schema;
    const struct column column = view->derived.columns[place];
    const struct basis basis = view->settings.basis;
    const int heading = 1 + title_width(view, grid, column) +
                        text_cells(grid->glyphs, readout_marks(schema, column, basis).text);
    const int sign = view->baseline != NULL;

    return MIN(1 + MAX(heading, sign + readout_cell_width(schema, column, basis)), grid->width);
}

/* Takes `wanted` from what is spare, if there is that much. */
static int afford(int *spare, int wanted)
{
    if (*spare < wanted)
        return 0;
    *spare -= wanted;
    return wanted;
}

static void widen(int *width, int *spare, int up_to)
{
    *width += afford(spare, MIN(*spare, MAX(up_to - *width, 0)));
}

/* Scrolls sideways no further than it takes to have the selected column in sight. */
static void choose_columns(struct view *view, const struct grid *grid, struct table_plan *plan,
                           int *spare)
{
    struct tables *tables = view->states[PAGE_TABLES];
    const size_t wanted_first = MIN(tables->first_column, plan->first);

    while (plan->first > wanted_first && afford(spare, value_width(view, grid, plan->first - 1)))
        plan->first--;
    while (plan->end < view->derived.column_count &&
           afford(spare, value_width(view, grid, plan->end)))
        plan->end++;
    while (plan->first && afford(spare, value_width(view, grid, plan->first - 1)))
        plan->first--;
    tables->first_column = plan->first;
}

/* The numbers stay near the names, so what else is known of a thread goes to their right. */
static void spend_the_rest(struct table_plan *plan, enum thread_grouping grouping, int spare)
{
    const int columns = (int)(plan->end - plan->first);
    int padding;

    widen(&plan->name, &spare, grouping >= GROUP_BY_CGROUP ? WIDEST_NAME : ROOMY_NAME);
    padding = afford(&spare, columns) > 0;
    if (grouping == GROUP_BY_THREAD)
        plan->process = afford(&spare, PROCESS_WIDTH);
    if (grouping <= GROUP_BY_PROCESS) {
        plan->user = afford(&spare, USER_WIDTH);
        plan->cgroup = afford(&spare, MIN_CGROUP);
    }
    while (padding < MAX_PADDING && afford(&spare, columns))
        padding++;
    widen(&plan->name, &spare, WIDEST_NAME);
    plan->cgroup += plan->cgroup ? spare : 0;
    for (int i = 0; i < columns; i++)
        plan->widths[i] += padding;
}

static bool shows_commands(struct view *view)
{
    return view->settings.show_commands && view_level(view)->grouping <= GROUP_BY_PROCESS;
}

struct table_plan plan_table(struct view *view, const struct grid *grid)
{
    const enum thread_grouping grouping = view_level(view)->grouping;
    const size_t selected = view->derived.selected_column;
    struct table_plan plan = {.first = selected, .end = selected + 1};
    int spare = MIN(grid->width, MAX_COLUMNS_IN_SIGHT * 8) - value_width(view, grid, selected);

    spare = MAX(spare, 0);
    widen(&plan.name, &spare, MIN_NAME);
    plan.id = afford(&spare, grouping == GROUP_BY_USER ? UID_WIDTH : ID_WIDTH);
    widen(&plan.name, &spare, grouping >= GROUP_BY_CGROUP ? ROOMY_NAME : USUAL_NAME);
    if (shows_commands(view) || view_level(view)->tree.shown)
        widen(&plan.name, &spare, grid->width * (shows_commands(view) ? 5 : 4) / 10);
    if (grid->width >= (view->shows_waits ? 100 : 60))
        plan.place = afford(&spare, grouping == GROUP_BY_THREAD ? PLACE_WIDTH : COUNT_WIDTH);
    if (!view_level(view)->one_counter)
        choose_columns(view, grid, &plan, &spare);
    for (size_t place = plan.first; place < plan.end; place++)
        plan.widths[place - plan.first] = value_width(view, grid, place);
    if (view->shows_waits)
        plan.waits = afford(&spare, waits_width(spare));
    if (shows_commands(view))
        widen(&plan.name, &spare, grid->width);
    spend_the_rest(&plan, grouping, spare);
    return plan;
}

static const char *order_mark(const struct view *view, const struct glyphs *glyphs)
{
    return view->settings.inverted != view->by_id ? glyphs->ascending : glyphs->descending;
}

static void draw_value_heading(struct view *view, struct pen pen, size_t place, struct basis basis,
                               bool sorts)
{
    const struct schema *schema = view->frame->schema;
    const struct glyphs *glyphs = pen.grid->glyphs;
    const struct column column = view->derived.columns[place];
    const struct readout marks = readout_marks(schema, column, basis);
    const bool selected = place == view->derived.selected_column;
    const enum style style = selected ? STYLE_SORTED : STYLE_HEADING;
    const int for_title = pen_room(&pen) - 1 - text_cells(glyphs, marks.text);
    const char *title = readout_title(schema, column, basis);
    const int shown = MIN(text_cells(glyphs, title), for_title - 1);

    add_zone(view, TARGET_HEADING, place, pen);
    pen_restyle(pen, style);
    pen_take(&pen, for_title - shown);
    pen_text(&pen, style, !selected ? " " : !sorts ? glyphs->right : order_mark(view, glyphs));

    struct pen title_pen = pen_take(&pen, shown);
    if (strchr(title, ':') > title + 2)
        pen_tail(&title_pen, style, title); /* tracepoints differ at the end */
    else
        pen_text(&title_pen, style, title);
    pen_text(&pen, style, marks.text);
}

static void draw_label(struct pen pen, const char *label)
{
    pen_take(&pen, 1);
    pen_text(&pen, STYLE_HEADING, label);
}

static const char *name_heading(struct view *view)
{
    return shows_commands(view) ? "COMMAND"
                                : grouping_words[view_level(view)->grouping].name_heading;
}

void draw_table_heading(struct view *view, const struct table_plan *plan, struct pen pen,
                        bool of_cpus)
{
    static const char *const cpu_ids[CPU_GROUPING_COUNT] = {"CPU", "CORE", "SOCKET", "NODE",
                                                            "TYPE"};
    const enum thread_grouping grouping = view_level(view)->grouping;
    const struct tables *tables = view->states[PAGE_TABLES];
    const char *id =
        of_cpus ? cpu_ids[view->settings.cpu_grouping] : grouping_words[grouping].id_heading;

    pen_restyle(pen, STYLE_HEADING);
    add_zone(view, TARGET_KEY, view->by_id ? 'I' : 'n', pen);
    pen_number(pen_take(&pen, plan->id), STYLE_HEADING,
               readout_printf(STYLE_PLAIN, "%s%s",
                              view->by_id ? order_mark(view, pen.grid->glyphs) : "", id)
                   .text);
    draw_label(pen_take(&pen, plan->name), !of_cpus ? name_heading(view) : plan->id ? "" : id);

    pen_number(pen_take(&pen, plan->place), STYLE_HEADING,
               of_cpus                       ? ""
               : grouping == GROUP_BY_THREAD ? "CPU"
                                             : "THR");
    for (size_t place = plan->first; place < plan->end; place++)
        draw_value_heading(view, pen_take(&pen, plan->widths[place - plan->first]), place,
                           of_cpus ? view->settings.basis : view->derived.query.order.basis,
                           !view->by_id && !(of_cpus && tables->cpus_fit));
    if (!of_cpus)
        draw_waits_heading(pen_take(&pen, plan->waits));
    draw_label(pen_take(&pen, plan->process), of_cpus ? "" : " PROCESS");
    draw_label(pen_take(&pen, plan->user), of_cpus ? "" : " USER");
    draw_label(pen_take(&pen, plan->cgroup), of_cpus ? "" : " CGROUP");
}

void draw_values(struct view *view, const struct table_plan *plan, struct pen *pen,
                 const struct listing_entry *entry, struct basis basis)
{
    const struct frame *frame = view->derived.frame;

    for (size_t place = plan->first; place < plan->end; place++) {
        const struct column column = view->derived.columns[place];
        const struct value value = listing_value(frame, entry, column, basis, view->baseline);
        const struct readout cell =
            view->baseline ? readout_change(readout_cell, frame->schema, column, basis, value)
                           : readout_cell(frame->schema, column, basis, value);

        pen_number(pen_take(pen, plan->widths[place - plan->first]), cell.style, cell.text);
    }
}

void end_pane_title(struct view *view, const struct table_plan *plan, struct pen *pen,
                    const struct pane *pane)
{
    const struct glyphs *glyphs = pen->grid->glyphs;
    const bool tells_columns = !view_level(view)->one_counter && pane == focused_pane(view);
    const size_t left = tells_columns ? plan->first : 0;
    const size_t right = tells_columns ? view->derived.column_count - plan->end : 0;
    const size_t above = pane->scroller.top;
    const size_t below = pane_count(pane) - MIN(above + pane->scroller.page, pane_count(pane));
    AUTO(buffer_free) struct buffer remark = {0};

    if (above)
        buffer_printf(&remark, "%zu row%s above%s", above, above == 1 ? "" : "s",
                      below ? ", " : "");
    if (below)
        buffer_printf(&remark, "%zu%s below", below, above ? "" : below == 1 ? " row" : " rows");
    if (left)
        buffer_printf(&remark, "%s%s %zu more", remark.length ? "  " : "", glyphs->left, left);
    if (right)
        buffer_printf(&remark, "%s%zu more %s", remark.length ? "  " : "", right, glyphs->right);
    picture_rule_end(pen, buffer_text(&remark));
}

void mark_selection(struct view *view, const struct pane *pane, size_t place, struct pen line)
{
    if (!pane->selected || pane->scroller.cursor != place || pane != focused_pane(view))
        return;
    pen_restyle(line, STYLE_SELECTED);
    if (pen_room(&line) && grid_line(line.grid, line.y)[line.x].code == ' ')
        pen_text(&line, STYLE_SELECTED, ">");
}
