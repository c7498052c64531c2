/* The selection, the zooms, and what is worked out from them and the frame. */
#include "view/state.h"

#include <limits.h>
#include <string.h>

static void clear_pane(struct pane *pane)
{
    pane->leading = pane->listing = (struct listing){0};
    pane->missing = false;
}

void view_invalidate(struct view *view)
{
    arena_free(&view->derived.arena);
    view->derived.ready = false;
    view->derived.chosen = (struct listing_entry){0};
    view->derived.chosen_process = NULL;
    clear_pane(&view->cpus);
    for (size_t i = 0; i <= view->depth; i++)
        clear_pane(&view->levels[i].threads);
}

bool view_has_threads(const struct view *view)
{
    return view->frame->schema->engine != ENGINE_NONE;
}

const struct page *view_front(const struct view *view)
{
    const struct page *overlay = view->pages[view->overlay];

    return overlay && !overlay->is_prompt ? overlay : view_page(view);
}

struct pane *view_selected_pane(struct view *view)
{
    struct pane *pane = view_page(view)->pane ? view_page(view)->pane(view) : NULL;

    return pane && pane->selected ? pane : NULL;
}

struct counter_item view_counter(struct view *view)
{
    const struct column column = view_column(view);

    if (view_page(view)->counter)
        return view_page(view)->counter(view);
    return (struct counter_item){column_name(view->frame->schema, column), false, column};
}

void view_select(struct view *view, const char *name)
{
    buffer_clear(&view->selected);
    buffer_puts(&view->selected, name);
    view_invalidate(view);
}

void view_follow_cursor(struct view *view)
{
    if (view_front(view)->counter && view_counter(view).name)
        view_select(view, view_counter(view).name);
}

struct request move_cursor(struct view *view, enum action action)
{
    const struct page *page = view_page(view);

    if (page->list)
        scroller_move(page->list(view).scroller, action, page->list(view).count);
    else if (page->pane)
        pane_move(page->pane(view), action);
    view_follow_cursor(view);
    return NO_REQUEST;
}

/* Puts `runqueue-time` beside %CPU; with the waits shown, keeps only the times. Returns how many
 * columns there then are. */
static size_t arrange_waits(const struct view *view, struct column *columns, size_t count)
{
    const struct schema *schema = view->frame->schema;

    if (view->shows_waits && !view->levels[view->depth].one_counter) {
        /* The bar tells user from system time, and leaves their room to the names. */
        static const enum figure_kind waits[] = {FIGURE_RUNQUEUE_TIME, FIGURE_BLOCKED_TIME};

        count = 1;
        for (size_t i = 0; i < COUNT_OF(waits); i++) {
            const int event = schema_find_figure(schema, waits[i]);

            if (event >= 0)
                columns[count++] = (struct column){COLUMN_EVENT, (uint32_t)event};
        }
        return count;
    }
    for (size_t i = 1; i < count; i++) {
        const struct column column = columns[i];

        if (column.kind == COLUMN_EVENT &&
            schema->events[column.index].label.figure == FIGURE_RUNQUEUE_TIME) {
            memmove(&columns[2], &columns[1], (i - 1) * sizeof *columns);
            columns[1] = column;
            break;
        }
    }
    return count;
}

static bool prepare_columns(struct view *view)
{
    const struct schema *schema = view->frame->schema;
    struct derived *derived = &view->derived;

    derived->columns = schema_columns(schema, &derived->arena, &derived->column_count);
    if (!derived->columns)
        return false;
    derived->column_count = arrange_waits(view, derived->columns, derived->column_count);
    derived->selected_column = 0;
    for (size_t i = 0; i < derived->column_count; i++)
        if (strcmp(column_name(schema, derived->columns[i]), buffer_text(&view->selected)) == 0)
            derived->selected_column = i;
    return counters_numbered(schema, &derived->arena, &derived->numbered);
}

bool view_prepare(struct view *view)
{
    struct derived *derived = &view->derived;
    const struct page *page = view_page(view);

    if (derived->ready || !view->frame)
        return derived->ready;
    derived->frame = view->frame;
    derived->ready = prepare_columns(view) && (!page->prepare || page->prepare(view));
    if (!derived->ready)
        view_invalidate(view);
    return derived->ready;
}

static void leave(struct view *view, enum page_id page)
{
    if (page && view->pages[page]->leave)
        view->pages[page]->leave(view);
}

bool view_has_open(const struct view *view, enum page_id page)
{
    for (size_t i = 0; i <= view->depth; i++)
        if (view->levels[i].page == page)
            return true;
    return false;
}

bool view_may_zoom_in(struct view *view, enum page_id page)
{
    if (view->depth + 1 == MAX_LEVELS)
        view_message(view, "This is the deepest zoom");
    else if (page != PAGE_TABLES && view_has_open(view, page))
        view_message(view, "That page is already open: Esc goes back to it");
    else
        return true;
    return false;
}

struct level *view_zoom_in(struct view *view, enum page_id page, const struct listing_key *subject)
{
    const struct level *outer = view_level(view);
    struct level *level = &view->levels[++view->depth];

    *level = (struct level){.page = page, .one_counter = outer->one_counter};
    held_key_set(&level->subject, subject);
    view_invalidate(view);
    return level;
}

void view_zoom_out(struct view *view)
{
    if (!view->depth)
        return;
    leave(view, view_level(view)->page);
    pane_free(&view_level(view)->threads);
    tree_view_unfold(&view_level(view)->tree);
    held_key_free(&view_level(view)->subject);
    view->depth--;
    view_invalidate(view);
}

void view_start_over(struct view *view, enum page_id page)
{
    while (view->depth)
        view_zoom_out(view);
    leave(view, view->levels[0].page);
    view->levels[0].page = page;
    view_invalidate(view);
}

void view_close_overlay(struct view *view)
{
    leave(view, view->overlay);
    view->overlay = PAGE_NONE;
}

/* Without memory for a zone, a click there does nothing. */
void add_zone(struct view *view, enum target target, size_t index, struct pen span)
{
    (void)VECTOR_PUSH(&view->zones, (struct zone){target, index, {span.y, 1}, span.x, span.end});
}

void add_rows_zone(struct view *view, enum target target, size_t top, struct band band)
{
    (void)VECTOR_PUSH(&view->zones, (struct zone){target, top, band, 0, INT_MAX});
}

void add_column_zone(struct view *view, enum target target, size_t top, struct band band, int x)
{
    (void)VECTOR_PUSH(&view->zones, (struct zone){target, top, band, x, x + 1});
}
