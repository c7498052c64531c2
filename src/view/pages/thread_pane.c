/* The pane of threads. */
#include <inttypes.h>

#include "countertop/frame/eras.h"
#include "view/baseline.h"
#include "view/pages/tables.h"
#include "view/waits.h"

/* The innermost up to this one that lists a thread's rivals, or 0. */
static size_t rivals_level(const struct view *view, size_t level)
{
    while (level && !cpuset_count(&view->levels[level].rivals_on))
        level--;
    return level;
}

static void narrow_query(struct view *view, const struct level *level)
{
    const struct listing_key *subject = &level->subject.key;
    struct derived *derived = &view->derived;
    struct thread_query *query = &derived->query;

    if (cpuset_count(&level->rivals_on)) {
        query->cpus = &level->rivals_on;
        query->order.basis.totals = false;
        query->filter = NULL;
    } else if (is_cpu_kind(subject->kind)) {
        listing_cpu_members(view->frame, subject, &derived->cpus);
        query->cpus = &derived->cpus;
        query->order.basis.totals = false;
    } else if (subject->kind != ENTRY_ALL) {
        derived->within[query->within_count++] = *subject;
        if (subject->kind >= ENTRY_EXITED_THREADS)
            query->fold_exited = false;
    }
}

/* A selected thread or process that is not listed may only rest, and then the totals know it. */
static bool find_resting(struct view *view)
{
    struct derived *derived = &view->derived;
    struct level *level = view_level(view);
    const struct listing_key *key = &level->threads.selection.key;
    const struct frame *whole = view_whole_frame(view);
    const struct thread_query query = {
        .order.basis.totals = true,
        .grouping = key->kind == ENTRY_THREAD ? GROUP_BY_THREAD : GROUP_BY_PROCESS,
        .tree = key->kind == ENTRY_BRANCH,
        .within = key,
        .within_count = 1,
    };
    struct listing listing;
    size_t place;

    if (!whole || !listing_of_threads(whole, &query, &derived->arena, &listing))
        return false;
    if (listing_find(&listing, key, &place)) {
        derived->chosen = listing.entries[place];
        derived->chosen.tree = NULL;
        derived->chosen_process = listing_process_of(whole, &derived->chosen);
    }
    derived->chosen_has_exited = derived->chosen.row
                                     ? derived->chosen.exited
                                     : frame_moment(view->frame) > level->selection_seen_ns;
    return true;
}

bool prepare_choice(struct view *view)
{
    struct derived *derived = &view->derived;
    struct level *level = view_level(view);

    derived->chosen = (struct listing_entry){0};
    derived->chosen_process = NULL;
    derived->chosen_has_exited = false;
    if (!level->threads.selected)
        return true;
    if (level->threads.missing)
        return level->threads.selection.key.kind > ENTRY_BRANCH || find_resting(view);
    level->selection_seen_ns = frame_moment(view->frame);
    derived->chosen = pane_selected(&level->threads);
    derived->chosen_process = listing_process_of(derived->frame, &derived->chosen);
    return true;
}

bool prepare_query(struct view *view, size_t depth)
{
    struct derived *derived = &view->derived;
    const struct level *level = &view->levels[depth];

    /* Below the list of counters, the filter is that list's. */
    derived->query = (struct thread_query){
        .order = table_order(view),
        .grouping = level->grouping,
        .filter = *view->filter.text && !level->one_counter ? view->filter.text : NULL,
        .fold_exited = true,
        .remainders = true,
        .tree = level->tree.shown,
        .folding = tree_view_folding(&level->tree),
        .within = derived->within,
        .apart = level->threads.selected ? &level->threads.selection.key : NULL,
    };
    for (size_t i = MAX(rivals_level(view, depth), 1); i <= depth; i++)
        narrow_query(view, &view->levels[i]);
    if (derived->query.order.basis.totals)
        derived->frame = view_whole_frame(view);
    return derived->frame;
}

bool prepare_threads(struct view *view)
{
    struct derived *derived = &view->derived;
    struct level *level = view_level(view);

    if (!prepare_query(view, view->depth) ||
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
    const size_t rivals = rivals_level(view, view->depth);

    if (rivals) {
        buffer_puts(out, tells_cpus ? " on the CPUs of " : " last seen on the CPU of ");
        write_key_name(out, &view->levels[rivals - 1].threads.selection.key);
    }
    for (size_t i = rivals + 1; i <= view->depth; i++) {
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
    const struct level *level = view_level(view);
    const struct listing *listing = &level->threads.listing;
    const struct thread_query *query = &view->derived.query;
    AUTO(buffer_free) struct buffer title = {0};
    size_t threads = 0;

    for (size_t i = 0; i < listing->matched; i++)
        if (!listing->entries[i].tree || !listing->entries[i].tree->depth)
            threads += listing->entries[i].members;
    buffer_puts(&title, grouping_words[level->grouping].title);
    buffer_puts(&title, level->tree.shown ? " with all below them" : "");
    write_zoom(view, &title);
    if (query->filter)
        buffer_printf(&title, " matching '%s'", query->filter);
    buffer_printf(&title, ": %zu %s%s", threads,
                  level->grouping == GROUP_BY_THREAD ? ""
                  : threads == 1                     ? "thread "
                                                     : "threads ",
                  query->order.basis.totals ? "seen"
                  : schema_find_figure(view->frame->schema, FIGURE_RUNQUEUE_TIME) < 0 &&
                          schema_find_figure(view->frame->schema, FIGURE_BLOCKED_TIME) < 0
                      ? "ran"
                      : "ran or waited");
    if (view->settings.basis.totals && query->cpus)
        buffer_puts(&title, "; rates, as a CPU's share has no totals");
    picture_rule_begin(&pen, level->cpus_focused ? STYLE_PLAIN : STYLE_ACCENT, buffer_text(&title));
    end_pane_title(view, plan, &pen, &level->threads);
}

/* Its CPU, or the threads in a group. */
static struct readout place_of(struct view *view, const struct listing_entry *entry)
{
    const struct thread_row *thread = entry->thread;
    const struct cpuset *cpus = view->derived.query.cpus;

    if (!entry->members)
        return (struct readout){0};
    if (view_level(view)->grouping != GROUP_BY_THREAD)
        return readout_printf(STYLE_PLAIN, "%" PRIu32, entry->members);
    if (cpus && cpuset_count(cpus) == 1)
        return readout_printf(STYLE_PLAIN, "%d", cpuset_next(cpus, -1));
    if (entry->members == 1 && thread->by_cpu_count == 2 && thread->by_cpu[0].cpu < 10 &&
        thread->by_cpu[1].cpu < 10)
        return readout_printf(STYLE_PLAIN, "%d,%d",
                              MIN(thread->by_cpu[0].cpu, thread->by_cpu[1].cpu),
                              MAX(thread->by_cpu[0].cpu, thread->by_cpu[1].cpu));
    if (entry->members == 1 && thread->by_cpu_count > 1)
        return (struct readout){"many", STYLE_FAINT};
    if (entry->members > 1 || thread->who.cpu == NO_ID)
        return (struct readout){0};
    return readout_printf(STYLE_PLAIN, "%" PRId32, thread->who.cpu);
}

static void draw_row(struct view *view, const struct table_plan *plan, const struct naming *naming,
                     struct pen pen, const struct listing_entry *entry)
{
    const struct basis basis = view->derived.query.order.basis;

    pen_number(pen_take(&pen, plan->id), STYLE_PLAIN,
               entry->id != NO_ID && entry->kind < ENTRY_EXITED_CHILDREN
                   ? readout_printf(STYLE_PLAIN, "%" PRId64, entry->id).text
               : entry->kind == ENTRY_NAME || view_level(view)->grouping >= GROUP_BY_CGROUP ? ""
                                                                                            : "-");
    draw_entry_name(view, naming, pen_take(&pen, plan->name), entry);
    if (!entry->row) {
        pen_text(&pen, STYLE_FAINT,
                 basis.totals || view->derived.chosen_has_exited ? " has exited" : " did not run");
        return;
    }
    pen_number(pen_take(&pen, plan->place), STYLE_PLAIN, place_of(view, entry).text);
    draw_values(view, plan, &pen, entry, basis);
    draw_waits(view, pen_take(&pen, plan->waits), entry);
    draw_entry_owners(plan, naming, &pen, entry);
}

void draw_thread_pane(struct view *view, const struct table_plan *plan, struct grid *grid,
                      const struct layout *layout)
{
    struct pane *pane = &view_level(view)->threads;
    const struct band rows = layout->parts[PART_LOWER_ROWS];
    const size_t end = pane_settle(pane, rows.height);
    AUTO(naming_end) struct naming naming = naming_begin(view, pane->scroller.top, end, plan->name);

    draw_title(view, plan, band_pen(grid, layout->parts[PART_LOWER_TITLE]));
    draw_table_heading(view, plan, band_pen(grid, layout->parts[PART_LOWER_HEADING]), false);
    add_rows_zone(view, TARGET_ROW, pane->scroller.top, rows);
    for (size_t place = pane->scroller.top; place < end; place++) {
        const struct listing_entry entry = pane_entry(pane, place);
        const struct pen line = grid_pen(grid, rows.y + (int)(place - pane->scroller.top));

        draw_row(view, plan, &naming, line, &entry);
        mark_selection(view, pane, place, line);
    }
}
