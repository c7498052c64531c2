/* The pane of threads. */
#include <inttypes.h>

#include "view/baseline.h"
#include "view/pages/tables.h"

static void narrow_query(struct view *view, const struct listing_key *subject)
{
    struct derived *derived = &view->derived;
    struct thread_query *query = &derived->query;

    if (is_cpu_kind(subject->kind)) {
        listing_cpu_members(view->frame, subject, &derived->cpus);
        query->cpus = &derived->cpus;
        query->order.basis.totals = false;
    } else if (subject->kind != ENTRY_ALL) {
        derived->within[query->within_count++] = *subject;
        if (subject->kind == ENTRY_EXITED_THREADS || subject->kind == ENTRY_EXITED_PROCESSES)
            query->fold_exited = false;
    }
}

bool prepare_threads(struct view *view)
{
    struct derived *derived = &view->derived;
    struct level *level = view_level(view);

    /* Below the list of counters, the filter is that list's. */
    derived->query = (struct thread_query){
        .order = table_order(view),
        .grouping = level->grouping,
        .filter = *view->filter.text && !level->one_counter ? view->filter.text : NULL,
        .fold_exited = true,
        .remainders = true,
        .within = derived->within,
        .apart = level->threads.selected ? &level->threads.selection.key : NULL,
    };
    for (size_t i = 1; i <= view->depth; i++)
        narrow_query(view, &view->levels[i].subject.key);
    if (derived->query.order.basis.totals)
        derived->frame = view_whole_frame(view);
    if (!derived->frame ||
        !listing_of_threads(derived->frame, &derived->query, &derived->arena,
                            &level->threads.listing) ||
        !compare_threads(view, &level->threads.listing))
        return false;
    pane_follow(&level->threads);
    return true;
}

static void write_zoom(struct view *view, struct buffer *out)
{
    const bool tells_cpus = view->frame->schema->engine == ENGINE_BPF;

    for (size_t i = 1; i <= view->depth; i++) {
        const struct listing_key *subject = &view->levels[i].subject.key;

        if (subject->kind == ENTRY_ALL)
            continue;
        buffer_puts(out, !is_cpu_kind(subject->kind)
                             ? (subject->kind == ENTRY_NAME ? " named " : " of ")
                         : tells_cpus ? " on "
                                      : " last seen on ");
        write_key_name(out, subject);
    }
}

static void draw_title(struct view *view, const struct table_plan *plan, struct pen pen)
{
    static const char *const titles[THREAD_GROUPING_COUNT] = {
        "Threads", "Processes", "Names", "Users", "Cgroups", "Containers", "Units"};
    const struct level *level = view_level(view);
    const struct listing *listing = &level->threads.listing;
    const struct thread_query *query = &view->derived.query;
    struct buffer title = {0};
    size_t threads = 0;

    for (size_t i = 0; i < listing->matched; i++)
        threads += listing->entries[i].members;
    buffer_puts(&title, titles[level->grouping]);
    write_zoom(view, &title);
    if (query->filter)
        buffer_printf(&title, " matching '%s'", query->filter);
    buffer_printf(&title, ": %zu %s%s", threads,
                  level->grouping == GROUP_BY_THREAD ? ""
                  : threads == 1                     ? "thread "
                                                     : "threads ",
                  query->order.basis.totals ? "seen" : "ran");
    if (view->settings.basis.totals && query->cpus)
        buffer_puts(&title, "; rates, as a CPU's share has no totals");
    picture_rule_begin(&pen, level->cpus_focused ? STYLE_PLAIN : STYLE_ACCENT, buffer_text(&title));
    end_pane_title(view, plan, &pen, &level->threads);
    buffer_free(&title);
}

static struct readout name_suffix(const struct glyphs *glyphs, const struct listing_entry *entry,
                                  int room)
{
    const bool folded = entry->kind == ENTRY_EXITED_THREADS && entry->members > 1;

    if (!entry->exited || (entry->kind >= ENTRY_NAME && entry->kind <= ENTRY_UNIT))
        return (struct readout){0};
    if (!folded)
        return (struct readout){" exited", STYLE_FAINT};

    const struct readout whole =
        readout_printf(STYLE_FAINT, " %s%" PRIu32 " exited", glyphs->times, entry->members);
    if (text_cells(glyphs, whole.text) + MIN(text_cells(glyphs, entry->name), 6) <= room)
        return whole;
    return readout_printf(STYLE_FAINT, " %s%" PRIu32, glyphs->times, entry->members);
}

static void draw_name(struct pen pen, const struct listing_entry *entry)
{
    const struct glyphs *glyphs = pen.grid->glyphs;

    pen_take(&pen, 1);
    if (entry->kind == ENTRY_IDLE || entry->kind == ENTRY_UNATTRIBUTED || !*entry->name) {
        pen_text(&pen, STYLE_FAINT,
                 readout_printf(STYLE_FAINT, "(%s)", *entry->name ? entry->name : "unknown").text);
        return;
    }
    if (entry->kind == ENTRY_CGROUP) {
        pen_tail(&pen, STYLE_PLAIN, entry->name);
        return;
    }

    const struct readout suffix = name_suffix(glyphs, entry, pen_room(&pen));
    const int for_name = pen_room(&pen) - text_cells(glyphs, suffix.text);
    struct pen name = pen_take(
        &pen, MIN(text_cells(glyphs, entry->name), for_name >= 3 ? for_name : pen_room(&pen)));

    pen_text(&name, STYLE_PLAIN, entry->name);
    if (for_name >= 3)
        pen_text(&pen, suffix.style, suffix.text);
}

static void draw_field(struct pen pen, const char *text, bool by_tail)
{
    pen_take(&pen, 2);
    if (by_tail)
        pen_tail(&pen, STYLE_PLAIN, text);
    else
        pen_text(&pen, STYLE_PLAIN, text);
}

/* Its CPU, or the threads in a group. */
static struct readout place_of(struct view *view, const struct listing_entry *entry)
{
    const struct thread_row *thread = entry->thread;
    const struct cpuset *cpus = view->derived.query.cpus;

    if (!thread || !entry->members)
        return (struct readout){0};
    if (view_level(view)->grouping != GROUP_BY_THREAD)
        return readout_printf(STYLE_PLAIN, "%" PRIu32, entry->members);
    if (cpus && cpuset_count(cpus) == 1)
        return readout_printf(STYLE_PLAIN, "%d", cpuset_next(cpus, -1));
    if (entry->members > 1 || thread->by_cpu_count > 1)
        return (struct readout){"*", STYLE_PLAIN};
    if (thread->who.cpu == NO_ID)
        return (struct readout){"-", STYLE_PLAIN};
    return readout_printf(STYLE_PLAIN, "%" PRId32, thread->who.cpu);
}

static void draw_row(struct view *view, const struct table_plan *plan, struct pen pen,
                     const struct listing_entry *entry)
{
    /* The members of a fold need not share a process, a user or a cgroup. */
    const bool uniform = entry->thread && (entry->kind <= ENTRY_PROCESS || entry->members == 1);
    const struct basis basis = view->derived.query.order.basis;

    pen_number(pen_take(&pen, plan->id), STYLE_PLAIN,
               entry->id != NO_ID ? readout_printf(STYLE_PLAIN, "%" PRId64, entry->id).text
               : entry->kind == ENTRY_NAME || view_level(view)->grouping >= GROUP_BY_CGROUP ? ""
                                                                                            : "-");
    draw_name(pen_take(&pen, plan->name), entry);
    if (!entry->row) {
        pen_text(&pen, STYLE_FAINT, basis.totals ? " has exited" : " did not run");
        return;
    }
    pen_number(pen_take(&pen, plan->place), STYLE_PLAIN, place_of(view, entry).text);
    draw_values(view, plan, &pen, entry, basis);
    draw_field(pen_take(&pen, plan->process), uniform ? entry->thread->who.process : "", false);
    draw_field(pen_take(&pen, plan->user), uniform ? entry->thread->who.user : "", false);
    draw_field(pen_take(&pen, plan->cgroup), uniform ? entry->thread->who.cgroup : "", true);
}

void draw_thread_pane(struct view *view, const struct table_plan *plan, struct grid *grid,
                      const struct layout *layout)
{
    struct pane *pane = &view_level(view)->threads;
    const struct band rows = layout->parts[PART_LOWER_ROWS];
    const size_t end = pane_settle(pane, rows.height);

    draw_title(view, plan, band_pen(grid, layout->parts[PART_LOWER_TITLE]));
    draw_table_heading(view, plan, band_pen(grid, layout->parts[PART_LOWER_HEADING]), false);
    add_rows_zone(view, TARGET_ROW, pane->scroller.top, rows);
    for (size_t place = pane->scroller.top; place < end; place++) {
        const struct listing_entry entry = pane_entry(pane, place);
        const struct pen line = grid_pen(grid, rows.y + (int)(place - pane->scroller.top));

        draw_row(view, plan, line, &entry);
        mark_selection(view, pane, place, line);
    }
}
