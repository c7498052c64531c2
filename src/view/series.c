#include "view/series.h"

#include "countertop/base/hashmap.h"

const struct listing_key *series_subject(struct view *view)
{
    const struct pane *pane = view_selected_pane(view);

    return pane ? &pane->selection.key : &view_level(view)->subject.key;
}

const struct row *series_row(struct view *view, const struct frame *frame, bool totals,
                             struct arena *arena)
{
    const struct listing_key *subject = series_subject(view);
    struct thread_query query = view->derived.query;

    if (subject->kind >= ENTRY_CPU)
        return listing_cpu_row(frame, subject, arena);
    query.order.basis.totals = totals;
    return listing_thread_row(frame, &query, subject, arena);
}

const struct row *series_row_or_rest(struct view *view, const struct frame *frame, bool totals,
                                     struct arena *arena)
{
    const struct row *row = series_row(view, frame, totals, arena);

    return row || arena->failed || series_subject(view)->kind >= ENTRY_CPU
               ? row
               : row_at_rest(frame, arena);
}

struct value series_value_in(struct view *view, const struct frame *frame)
{
    const struct counter_item counter = view_counter(view);
    const struct basis basis = {.raw = view->settings.basis.raw};
    struct column column = counter.column;
    AUTO(arena_free) struct arena arena = {0};

    if (!counter.name || counter.family ||
        (frame->schema != view->frame->schema &&
         !column_find(frame->schema, counter.name, &column)))
        return (struct value){0};

    const struct row *row = series_row_or_rest(view, frame, false, &arena);
    return row ? column_value(frame, row, column, basis) : (struct value){0};
}

struct value series_value(struct view *view, uint64_t position)
{
    struct point *point = &view->points[position % MAX_POINTS];
    const struct frame *frame = history_at(view->history, position);

    if (!frame)
        return (struct value){0};
    if (point->after != position + 1)
        *point = (struct point){position + 1, series_value_in(view, frame)};
    return point->value;
}

void series_forget(struct view *view)
{
    memset(view->points, 0, sizeof view->points);
}

/* A new frame or a reply can select another counter without a key. */
static void follow_counter(struct view *view)
{
    const char *name = view_counter(view).name;
    const uint64_t graphed = name ? hash_text(name) : 0;

    if (graphed != view->graphed)
        series_forget(view);
    view->graphed = graphed;
}

struct stretch series_stretch(struct view *view, int points)
{
    const uint64_t count = (uint64_t)MIN(MAX(points, 1), MAX_POINTS);
    const uint64_t end =
        view->horizon - view->position < count ? view->horizon + 1 : view->position + count / 2 + 1;
    const uint64_t first = MAX(end - MIN(count, end), history_first(view->history));

    follow_counter(view);
    return (struct stretch){MIN(first, end), end};
}

struct stretch series_whole_stretch(struct view *view)
{
    follow_counter(view);
    return (struct stretch){history_first(view->history), history_end(view->history)};
}

bool series_peak(struct view *view, struct stretch stretch, uint64_t *position)
{
    bool found = false;
    bool found_whole = false;
    double peak = 0;

    for (uint64_t at = stretch.first; at < stretch.end; at++) {
        const struct value value = series_value(view, at);

        if (!quality_has_value(value.quality))
            continue;

        const bool whole = !frame_was_cut_short(history_at(view->history, at));
        if (!found || whole > found_whole || (whole == found_whole && value.number > peak)) {
            found = true;
            found_whole = whole;
            peak = value.number;
            *position = at;
        }
    }
    return found;
}
