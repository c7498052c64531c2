#include "view/baseline.h"

#include <math.h>

#include "countertop/frame/baseline.h"
#include "view/series.h"

struct request toggle_baseline(struct view *view, UNUSED enum action action)
{
    const struct frame *old = view->baseline;
    const struct frame *whole = old ? NULL : view_whole_frame(view);

    view_invalidate(view);
    view->baseline = whole ? frame_ref(whole) : NULL;
    frame_unref(old);
    view_message(view, old     ? "Dropped the baseline"
                       : whole ? "Rows now show their change from this frame; b goes back to values"
                               : "There is no memory for a baseline");
    return NO_REQUEST;
}

const struct frame *view_baseline(const struct view *view)
{
    return view_page(view)->keys[ACTION_BASELINE] ? view->baseline : NULL;
}

static bool compare(struct view *view, struct listing *listing, const struct listing *then,
                    struct ordering order)
{
    const struct frame *frame = view->derived.frame;
    const size_t listed = listing->matched;

    if (!listing_compare(listing, frame, then, view->baseline, order.basis.totals,
                         &view->derived.arena))
        return false;
    /* A tree keeps its shape. What has left it still shows in the change of its parent. */
    if (listing != &view->cpus.listing && query_is_tree(&view->derived.query)) {
        listing->matched = listed;
        return true;
    }
    order.baseline = view->baseline;
    listing_order(listing, frame, &order);
    return true;
}

/* By id, since the baseline may lack the column. */
bool compare_threads(struct view *view, struct listing *listing)
{
    struct thread_query query = view->derived.query;
    struct listing then;

    query.order.by_id = true;
    return !view->baseline ||
           (listing_of_threads(view->baseline, &query, &view->derived.arena, &then) &&
            compare(view, listing, &then, view->derived.query.order));
}

bool compare_cpus(struct view *view, const struct ordering *order, struct pane *pane)
{
    struct arena *arena = &view->derived.arena;
    struct listing then;

    if (!view->baseline)
        return true;
    for (size_t i = 0; i < pane->leading.matched; i++) {
        const struct listing_key key = listing_key_of(&pane->leading.entries[i]);

        pane->leading.entries[i].before = listing_cpu_row(view->baseline, &key, arena);
    }
    return listing_of_cpus(view->baseline, view->settings.cpu_grouping,
                           &(struct ordering){.by_id = true}, arena, &then) &&
           compare(view, &pane->listing, &then, *order);
}

void add_baseline_facts(struct view *view, struct column column, struct phrases *line)
{
    const struct frame *frame = view->derived.frame;
    const struct schema *schema = frame->schema;
    struct pane *pane = view_selected_pane(view);
    const bool of_threads = series_subject(view)->kind < ENTRY_CPU;
    const struct basis basis = of_threads ? view->derived.query.order.basis : view->settings.basis;
    AUTO(arena_free) struct arena arena = {0};
    const struct listing_entry entry =
        pane ? pane_selected(pane)
             : (struct listing_entry){
                   .row = series_row_or_rest(view, frame, basis.totals, &arena),
                   .before = series_row_or_rest(view, view->baseline, basis.totals, &arena),
               };
    const struct value now =
        entry.row ? column_value(frame, entry.row, column, basis) : (struct value){0};
    const struct value was =
        column_value_before(schema, column, view->baseline, entry.before, basis);
    const struct value change = value_change(now, was);

    if (!quality_has_value(change.quality) || change.no_activity)
        return;
    phrases_add(line, 1, "now", readout_with_unit(schema, column, basis, now));
    phrases_add(line, 1, "was", readout_with_unit(schema, column, basis, was));
    if (was.number != 0)
        phrases_add(line, 1, "",
                    readout_printf(STYLE_STRONG, "%s%+.1f%%",
                                   change.quality == QUALITY_ESTIMATE ? "~" : "",
                                   100 * change.number / fabs(was.number)));
}
