#include "view/waits.h"

#include <math.h>

#include "countertop/frame/holdup.h"
#include "view/actions.h"

enum {
    MIN_BAR = 6,
    USUAL_BAR = 12,
    WIDEST_BAR = 40,
    MIN_FUNCTION = 6,
    WIDEST_FUNCTION = 32,
};

/* The letters are those of ps for a thread's states, where it has one. */
static const struct segment {
    enum figure_kind figure;
    const char *letter;
    enum style style;
} parts[] = {
    {FIGURE_USER_TIME, "u", STYLE_COOL},
    {FIGURE_SYSTEM_TIME, "s", STYLE_ACCENT},
    {FIGURE_RUNQUEUE_TIME, "R", STYLE_WARM},
    {FIGURE_BLOCKED_TIME, "D", STYLE_HOT},
};

struct request toggle_waits(struct view *view, UNUSED enum action action)
{
    const struct schema *schema = view_newest_frame(view)->schema;
    AUTO(buffer_free) struct buffer missing = {0};

    if (!view_has_threads(view))
        return view_message(view, "Threads are not counted here");
    view->shows_waits = !view->shows_waits;
    view_level(view)->cpus_focused = false;
    view_invalidate(view);
    for (const struct segment *part = parts; view->shows_waits && part < parts + COUNT_OF(parts);
         part++)
        if (schema_find_figure(schema, part->figure) < 0)
            buffer_printf(&missing, "%s%s", missing.length ? "," : "", figure_names[part->figure]);
    if (missing.length && view->settings.local && !view->ended)
        return ask_command(view, COMMAND_ADD, missing.data);
    if (missing.length)
        view_message(view, "Not counted: %s; --set waits has them", missing.data);
    return NO_REQUEST;
}

struct request show_rivals(struct view *view, UNUSED enum action action)
{
    struct pane *pane = &view_level(view)->threads;
    struct cpuset cpus = {0};

    if (!pane->selected)
        pane_select(pane, pane->scroller.top);

    const struct listing_entry entry =
        pane->selected ? pane_selected(pane) : (struct listing_entry){0};
    const struct thread_row *thread = entry.members == 1 ? entry.thread : NULL;
    for (size_t i = 0; thread && i < thread->by_cpu_count; i++)
        if (thread->by_cpu[i].cpu != NO_ID)
            cpuset_add(&cpus, thread->by_cpu[i].cpu);
    if (thread && thread->who.cpu != NO_ID)
        cpuset_add(&cpus, thread->who.cpu);
    if (!cpuset_count(&cpus))
        return view_message(view, "Select one thread that ran or waited");
    if (!view_may_zoom_in(view, PAGE_TABLES))
        return NO_REQUEST;
    view_zoom_in(view, PAGE_TABLES, &(struct listing_key){ENTRY_ALL, NO_ID, 0, ""})->rivals_on =
        cpus;
    view->by_id = view->settings.inverted = false;
    view_select(view, BUSY_COLUMN_NAME);
    return NO_REQUEST;
}

int waits_width(int spare)
{
    return spare < 1 + MIN_BAR ? 0 : MIN(spare, 1 + WIDEST_BAR + 1 + WIDEST_FUNCTION);
}

static struct pen take_bar(struct pen *pen)
{
    pen_take(pen, 1);

    const struct pen bar = pen_take(pen, MIN(MAX(pen_room(pen) * 2 / 5, USUAL_BAR), WIDEST_BAR));
    pen_take(pen, 1);
    return bar;
}

void draw_waits_heading(struct pen pen)
{
    struct pen bar = take_bar(&pen);

    pen_text(&bar, STYLE_HEADING, "TIME");
    if (pen_room(&pen) >= MIN_FUNCTION)
        pen_text(&pen, STYLE_HEADING, "BLOCKED IN");
}

/* Of the interval, so that several threads may pass 1; NAN if that is not known. */
static double share_of(const struct view *view, const struct listing_entry *entry,
                       enum figure_kind figure)
{
    const struct frame *frame = view->derived.frame;
    const int event = schema_find_figure(frame->schema, figure);

    if (event < 0)
        return NAN;

    const struct count *count = row_count(frame->schema, entry->row, (size_t)event);
    const bool totals = view->derived.query.order.basis.totals;
    const double whole_ns =
        (double)(totals ? frame->tallies[event].counted_ns : frame->interval_ns);
    return quality_has_value(totals ? count->total_quality : count->quality) && whole_ns > 0
               ? (double)(totals ? count->total : count->delta) / whole_ns
               : NAN;
}

void draw_waits(const struct view *view, struct pen pen, const struct listing_entry *entry)
{
    const struct holdup *holdup = holdup_in_kernel(view->frame, entry);
    struct pen bar = take_bar(&pen);
    const int cells = pen_room(&bar);
    bool known = true;
    double shares[COUNT_OF(parts)];
    double whole = 0, sum = 0;

    if (!entry->members || entry->kind == ENTRY_IDLE || entry->kind == ENTRY_UNATTRIBUTED)
        return;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const double share = share_of(view, entry, parts[i].figure);

        known &= !isnan(share);
        whole += shares[i] = isnan(share) ? 0 : share;
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        sum += shares[i] / fmax(whole, 1);
        pen_repeat(&bar, parts[i].style, parts[i].letter,
                   (int)lround(sum * cells) - (cells - pen_room(&bar)));
    }
    /* What has exited was not there for all of the rest, and a CPU's share leaves out the others.
     */
    if (!entry->exited && !view->derived.query.cpus)
        pen_repeat(&bar, STYLE_FAINT, known ? "." : "?", pen_room(&bar));
    if (holdup && pen_room(&pen) >= MIN_FUNCTION)
        pen_text(&pen, STYLE_PLAIN, holdup->function);
}

void add_holdup_facts(const struct view *view, struct phrases *line)
{
    const struct holdup *throttled = holdup_by_limit(view->frame, &view->derived.chosen);
    const struct holdup *blocked = holdup_in_kernel(view->frame, &view->derived.chosen);
    const struct cpu_limit *limit = throttled ? cpu_limit_on(view->frame, throttled->limit) : NULL;

    if (limit)
        phrases_add(line, 0, "limit",
                    readout_printf(STYLE_WARNING, "%s of every %s",
                                   readout_duration(limit->quota_ns).text,
                                   readout_duration(limit->period_ns).text));
    if (limit && strcmp(limit->cgroup, throttled->cgroup) != 0)
        phrases_add(line, 1, "on", readout_printf(STYLE_WARNING, "%s", basename(limit->cgroup)));
    if (blocked)
        phrases_add(line, 0, "blocked in", readout_printf(STYLE_WARNING, "%s", blocked->function));
}
