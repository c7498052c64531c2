/* Below the page: the selected row and counter in words, and their history as a graph. */
#include <math.h>

#include "countertop/frame/cgroup_path.h"
#include "view/baseline.h"
#include "view/draw.h"
#include "view/series.h"
#include "view/waits.h"
#include "view/widgets/likeness.h"
#include "view/widgets/phrases.h"

/* Says why, if the counter cannot count. */
static bool draw_obstacle(struct view *view, const struct counter_item *counter, struct grid *grid,
                          struct band band)
{
    if (counter->column.kind != COLUMN_EVENT)
        return false;

    const struct event_info *event = &view->frame->schema->events[counter->column.index];
    const enum event_state state = counter_status(view->frame, counter, false).state;
    AUTO(buffer_free) struct buffer text = {0};

    if (state == EVENT_ENABLED || state == EVENT_DISABLED)
        return false;
    buffer_printf(&text, "%s is %s: %s%s%s", counter->name, event_state_names[state], event->reason,
                  *event->remedy ? "; " : "", event->remedy);
    paragraph_draw(grid, band, STYLE_WARNING, buffer_text(&text));
    return true;
}

/* A group's row sums only the members that ran, unless totals are shown. */
static bool row_has_totals(struct view *view, const struct listing_key *subject)
{
    const struct thread_query *query = &view->derived.query;

    return subject->kind >= ENTRY_IDLE ||
           (!query->cpus && (subject->kind == ENTRY_THREAD || query->order.basis.totals));
}

static bool has_chosen_threads(struct view *view)
{
    return view_selected_pane(view) == &view_level(view)->threads;
}

static void add_thread_facts(struct view *view, struct phrases *line)
{
    const struct listing_entry *entry = &view->derived.chosen;

    if (!has_chosen_threads(view) || !entry->thread ||
        view_level(view)->grouping > GROUP_BY_PROCESS)
        return;
    if (entry->kind == ENTRY_THREAD && !view->derived.chosen_process)
        phrases_add(line, 5, "pid", readout_printf(STYLE_PLAIN, "%d", (int)entry->thread->who.pid));
    phrases_add_name(line, 6, STYLE_PLAIN, entry->mixed.users ? "" : entry->thread->who.user, 16);
    phrases_add_name(line, 7, STYLE_PLAIN, entry->mixed.cgroups ? "" : entry->thread->who.cgroup,
                     60);
}

/* The selected row's process, its container if it has one, and its command line. */
static void draw_process(struct view *view, struct pen pen)
{
    const struct process *process = view->derived.chosen_process;
    const struct thread_row *thread = view->derived.chosen.thread;
    const struct pane *pane = &view_level(view)->threads;
    AUTO(likeness_free) struct likeness others = likeness_new(false, view->derived.query.filter);
    AUTO(arena_free) struct arena arena = {0};
    const char *container =
        thread ? cgroup_container_name(view->derived.frame, thread->who.cgroup, &arena) : "";

    pen_text(&pen, STYLE_PLAIN, readout_printf(STYLE_PLAIN, "pid %d  ", (int)process->pid).text);
    if (*container && strcmp(container, HOST_NAME) != 0) {
        struct pen span = pen_take(&pen, MIN(text_cells(pen.grid->glyphs, container), pen.end / 4));

        pen_tail(&span, STYLE_ACCENT, container);
        pen_take(&pen, 2);
    }
    for (size_t place = pane->scroller.top;
         place < MIN(pane->scroller.top + pane->scroller.page, pane_count(pane)); place++) {
        const struct listing_entry entry = pane_entry(pane, place);
        const struct process *other = listing_process_of(view->derived.frame, &entry);

        if (other)
            likeness_add(&others, other->name, other->command_line);
    }
    likeness_add(&others, process->name, process->command_line);
    likeness_draw(&others, &pen, STYLE_PLAIN, process->name,
                  *process->command_line ? process->command_line : process->name);
}

static void add_row_facts(struct view *view, struct column column, struct phrases *line)
{
    const struct frame *frame = view->derived.frame;
    const struct basis basis = view->settings.basis;
    AUTO(arena_free) struct arena arena = {0};
    const struct row *row = series_row(view, frame, basis.totals, &arena);

    if (row && row_has_totals(view, series_subject(view)))
        phrases_add(line, 2, "total", readout_total(frame, row, column, basis.raw));
    if (column.kind == COLUMN_EVENT) {
        const double coverage = row ? event_coverage(frame, row, column.index, basis.totals) : NAN;

        if (coverage < 1)
            phrases_add(line, 3, "counted", readout_coverage(coverage));
    }
}

static void draw_words(struct view *view, const struct counter_item *counter,
                       const uint64_t *peak_at, struct pen pen)
{
    const struct schema *schema = view->frame->schema;
    const struct column column = counter->column;
    struct phrases line = {.glyphs = pen.grid->glyphs};
    AUTO(buffer_free) struct buffer name = {0};

    buffer_printf(&name, "%s, ", counter->name);
    write_key_name(&name, series_subject(view));
    phrases_add_name(&line, 0, STYLE_STRONG, buffer_text(&name),
                     MAX(pen.end - 48, pen.end * 2 / 5));
    if (view_baseline(view))
        add_baseline_facts(view, column, &line);
    if (peak_at) {
        const struct basis basis = {.raw = view->settings.basis.raw};

        phrases_add(&line, 1, "peak",
                    readout_with_unit(schema, column, basis, series_value(view, *peak_at)));
        phrases_add(&line, 4, "at",
                    readout_time(history_at(view->history, *peak_at)->time_ns, "%T"));
    }
    add_row_facts(view, column, &line);
    if (column.kind == COLUMN_METRIC && schema->metrics[column.index].label.model)
        phrases_add(&line, 1, "", (struct readout){"a model", STYLE_WARNING});
    if (column.kind == COLUMN_EVENT && schema->events[column.index].label.shared)
        phrases_add(&line, 1, "", (struct readout){"by socket", STYLE_WARNING});
    if (column.kind == COLUMN_EVENT && *schema->events[column.index].label.filter)
        phrases_add(&line, 1, "if",
                    readout_printf(STYLE_WARNING, "%s", schema->events[column.index].label.filter));
    if (column.kind == COLUMN_EVENT)
        phrases_add(&line, 5, "from",
                    readout_printf(STYLE_PLAIN, "%s",
                                   count_source_names[schema->events[column.index].source]));
    if (has_chosen_threads(view))
        add_holdup_facts(view, &line);
    add_thread_facts(view, &line);
    phrases_draw(&line, &pen);
}

/* The graph grows to the right from its axis, and scrolls once it is full. */
static void draw_graph(struct view *view, struct column column, struct stretch stretch,
                       uint64_t peak_at, struct grid *grid, struct band band)
{
    const struct value peak = series_value(view, peak_at);
    const struct basis basis = {.raw = view->settings.basis.raw};
    struct pen axis = band_pen(grid, band);

    if (!band.height || grid->width <= GRAPH_AXIS_WIDTH)
        return;
    picture_scale(axis, view->frame->schema, column, basis, peak);
    for (uint64_t at = stretch.first; at < stretch.end; at++)
        picture_column(grid, band, GRAPH_AXIS_WIDTH + (int)(at - stretch.first),
                       series_value(view, at), peak.number,
                       at == view->position && (view->paused || at != view->horizon));
}

void draw_detail(struct view *view, struct grid *grid, struct band line, struct band graph)
{
    const struct counter_item counter = view_counter(view);
    uint64_t peak_at;

    if (line.height > 1 && has_chosen_threads(view) && view->derived.chosen_process) {
        draw_process(view, band_pen(grid, line));
        line = (struct band){line.y + 1, line.height - 1};
    }
    view->graph_points = grid->width - GRAPH_AXIS_WIDTH;
    if (!line.height || !counter.name ||
        draw_obstacle(view, &counter, grid, (struct band){line.y, line.height + graph.height}))
        return;
    if (counter.family) {
        paragraph_draw(grid, line, STYLE_FAINT,
                       "A family: Space, e, d and r act on all of its counters");
        return;
    }

    const struct stretch stretch = series_stretch(view, view->graph_points);
    const bool has_peak = series_peak(view, stretch, &peak_at);

    draw_words(view, &counter, has_peak ? &peak_at : NULL, band_pen(grid, line));
    if (has_peak)
        draw_graph(view, counter.column, stretch, peak_at, grid, graph);
}
