/* The pane of CPUs. */
#include <inttypes.h>

#include "view/baseline.h"
#include "view/pages/tables.h"

enum {
    MAX_LABEL = 24
};

/* The same for all rows of one drawing. */
struct row_plan {
    const struct table_plan *table;
    double full_scale;
    int label_width;
};

static bool as_heat_map(const struct view *view)
{
    return ((const struct tables *)view->states[PAGE_TABLES])->heat_map;
}

/* `all`, and the sockets if anything is counted by socket alone. */
static bool prepare_leading_cpus(struct view *view)
{
    const struct frame *frame = view->frame;
    struct arena *arena = &view->derived.arena;
    struct listing sockets = {0};

    if (frame->socket_count && view->settings.cpu_grouping != GROUP_BY_SOCKET &&
        !listing_of_cpus(frame, GROUP_BY_SOCKET, &(struct ordering){.by_id = true}, arena,
                         &sockets))
        return false;

    struct listing *leading = &view->cpus.leading;
    leading->entries = ARENA_NEW(arena, struct listing_entry, 1 + sockets.count);
    if (!leading->entries)
        return false;
    leading->entries[leading->matched++] =
        (struct listing_entry){.row = &frame->all, .id = NO_ID, .name = "", .kind = ENTRY_ALL};
    for (size_t i = 0; i < sockets.count; i++)
        if (frame_find_socket(frame, (int)sockets.entries[i].id))
            leading->entries[leading->matched++] = sockets.entries[i];
    return true;
}

static struct ordering order_of_cpus(const struct view *view)
{
    const struct tables *tables = view->states[PAGE_TABLES];

    return tables->heat_map || (tables->cpus_fit && !view->by_id) ? (struct ordering){.by_id = true}
                                                                  : table_order(view);
}

static void note_fit(struct view *view, int rows)
{
    struct tables *tables = view->states[PAGE_TABLES];
    const bool fit = pane_count(&view->cpus) <= (size_t)rows;

    if (fit == tables->cpus_fit)
        return;
    tables->cpus_fit = fit;

    const struct ordering order = order_of_cpus(view);
    listing_order(&view->cpus.listing, view->frame, &order);
    pane_follow(&view->cpus);
}

bool prepare_cpus(struct view *view)
{
    const struct ordering order = order_of_cpus(view);

    if (!prepare_leading_cpus(view) ||
        !listing_of_cpus(view->frame, view->settings.cpu_grouping, &order, &view->derived.arena,
                         &view->cpus.listing) ||
        !compare_cpus(view, &order, &view->cpus))
        return false;
    pane_follow(&view->cpus);
    return true;
}

static double value_of(struct view *view, const struct row *row)
{
    const struct value value = selected_value(view, row);

    return quality_has_value(value.quality) ? value.number : 0;
}

static double share_of(struct view *view, const struct row_plan *plan,
                       const struct listing_entry *entry, bool leading)
{
    size_t cpus = entry->members;

    if (!shows_percent(view))
        return leading || plan->full_scale <= 0 ? 0 : value_of(view, entry->row) / plan->full_scale;
    for (size_t i = 0; entry->kind == ENTRY_ALL && i < view->frame->cpu_count; i++)
        cpus += view->frame->cpus[i].online;
    return value_of(view, entry->row) / (plan->full_scale * (double)MAX(cpus, 1));
}

static struct readout id_of(const struct listing_entry *entry, bool leading)
{
    if (entry->kind == ENTRY_ALL)
        return (struct readout){"all", STYLE_STRONG};
    if (entry->kind == ENTRY_CORE_TYPE)
        return (struct readout){0};
    if (entry->id == NO_ID)
        return (struct readout){"?", STYLE_PLAIN};
    return readout_printf(leading ? STYLE_STRONG : STYLE_PLAIN, "%s%" PRId64, leading ? "skt " : "",
                          entry->id);
}

/* Its core type, and how many CPUs it stands for. */
static struct readout label_of(const struct listing_entry *entry)
{
    if (entry->kind == ENTRY_CPU || entry->kind == ENTRY_ALL)
        return readout_printf(STYLE_PLAIN, "%s", entry->name);
    return readout_printf(STYLE_PLAIN, "%s%s%" PRIu32 " CPU%s", entry->name,
                          *entry->name ? " " : "", entry->members, entry->members == 1 ? "" : "s");
}

static struct readout offline_text(const struct listing_entry *entry, int room)
{
    const uint64_t since = entry->cpu->offline_since_ns;
    const struct readout dated = readout_time(since, "offline since %T");

    return since && entry->members == 1 && (int)strlen(dated.text) <= room
               ? dated
               : (struct readout){"offline", STYLE_PLAIN};
}

static void draw_row(struct view *view, const struct row_plan *plan, struct pen pen, size_t place)
{
    const struct table_plan *table = plan->table;
    const struct listing_entry entry = pane_entry(&view->cpus, place);
    const bool leading = place < view->cpus.leading.matched;
    const struct readout id = id_of(&entry, leading);
    struct pen left = pen_take(&pen, table->id + table->name + table->place);

    pen_number(pen_take(&left, table->id ? table->id : 7), id.style, id.text);
    pen_take(&left, 1);
    if (!entry.row) {
        pen_text(&left, STYLE_FAINT, "not in this frame");
        return;
    }
    if (entry.exited) {
        pen_text(&left, STYLE_WARNING, offline_text(&entry, pen_room(&left)).text);
    } else {
        struct pen label = pen_take(&left, plan->label_width);

        pen_text(&label, STYLE_PLAIN, leading ? "" : label_of(&entry).text);
        picture_bar(left, share_of(view, plan, &entry, leading), shows_percent(view));
    }
    draw_values(view, table, &pen, &entry, view->settings.basis);
}

static void draw_rows(struct view *view, const struct table_plan *table, struct grid *grid,
                      struct band band, size_t first, size_t end)
{
    struct row_plan plan = {.table = table, .full_scale = full_scale(view).number};

    for (size_t place = MAX(first, view->cpus.leading.matched); place < end; place++) {
        const struct listing_entry entry = pane_entry(&view->cpus, place);
        const int width = text_cells(grid->glyphs, label_of(&entry).text);

        plan.label_width = MAX(plan.label_width, width ? MIN(width, MAX_LABEL) + 1 : 0);
    }
    add_rows_zone(view, TARGET_UPPER_ROW, first, (struct band){band.y, (int)(end - first)});
    for (size_t place = first; place < end; place++) {
        const struct pen line = grid_pen(grid, band.y + (int)(place - first));

        draw_row(view, &plan, line, place);
        mark_selection(view, &view->cpus, place, line);
    }
}

static void draw_with_heat_map(struct view *view, const struct table_plan *plan, struct grid *grid,
                               struct band band, struct pen *title)
{
    struct pane *pane = &view->cpus;
    const int leading = (int)MIN(pane->leading.matched, (size_t)band.height / 2);

    draw_rows(view, plan, grid, band, 0, (size_t)leading);

    const size_t per_cell =
        draw_heat_map(view, grid, (struct band){band.y + leading, band.height - leading});
    const struct readout highest = readout_quantity(view->frame->schema, view_column(view),
                                                    view->settings.basis, full_scale(view));
    AUTO(buffer_free) struct buffer remark = {0};

    if (per_cell > 1)
        buffer_printf(&remark, "highest of %zu CPUs a cell; ", per_cell);
    buffer_printf(&remark, "%s is %s", grid->glyphs->rise[EIGHTHS], highest.text);
    picture_rule_end(title, buffer_text(&remark));
}

int cpu_pane_height(struct view *view, const struct grid *grid)
{
    if (as_heat_map(view))
        return MAX((int)view->cpus.leading.matched + heat_map_height(view, grid), 2);
    return (int)pane_count(&view->cpus);
}

void draw_cpu_pane(struct view *view, const struct table_plan *plan, struct grid *grid,
                   const struct layout *layout)
{
    static const char *const titles[CPU_GROUPING_COUNT] = {"CPUs", "Cores", "Sockets", "NUMA nodes",
                                                           "Core types"};
    struct pane *pane = &view->cpus;
    const struct band rows = layout->parts[PART_UPPER_ROWS];
    struct pen title = band_pen(grid, layout->parts[PART_UPPER_TITLE]);

    note_fit(view, rows.height);
    picture_rule_begin(&title, focused_pane(view) == pane ? STYLE_ACCENT : STYLE_PLAIN,
                       as_heat_map(view) ? "CPU heat map" : titles[view->settings.cpu_grouping]);
    draw_table_heading(view, plan, band_pen(grid, layout->parts[PART_UPPER_HEADING]), true);
    if (as_heat_map(view)) {
        draw_with_heat_map(view, plan, grid, rows, &title);
        return;
    }

    const size_t end = pane_settle(pane, rows.height);
    draw_rows(view, plan, grid, rows, pane->scroller.top, end);
    end_pane_title(view, plan, &title, pane);
}
