/* Works out the columns and rows that a frame gives, once for each frame or change of state. */
#include "view/state.h"

static void clear_pane(struct pane *pane)
{
    pane->leading = pane->listing = (struct listing){0};
    pane->missing = false;
}

void view_invalidate(struct view *view)
{
    arena_free(&view->derived.arena);
    view->derived.ready = false;
    clear_pane(&view->cpus);
    for (size_t i = 0; i <= view->depth; i++)
        clear_pane(&view->levels[i].threads);
}

bool view_has_threads(const struct view *view)
{
    return view->frame->schema->engine != ENGINE_NONE;
}

struct pane *view_focused_pane(struct view *view)
{
    struct level *level = view_level(view);

    return level->cpus_focused || !view_has_threads(view) ? &view->cpus : &level->threads;
}

struct counter_item view_counter(struct view *view)
{
    const struct counter_items *listed = &view->derived.listed;
    const struct column column = view_column(view);

    if (view_level(view)->page != PAGE_COUNTERS)
        return (struct counter_item){column_name(view->frame->schema, column), false, column};
    return listed->count ? listed->items[view->counter_rows.cursor] : (struct counter_item){0};
}

static bool prepare_columns(struct view *view)
{
    const struct schema *schema = view->frame->schema;
    struct derived *derived = &view->derived;

    derived->columns =
        ARENA_NEW(&derived->arena, struct column, 1 + schema->event_count + schema->metric_count);
    if (!derived->columns)
        return false;
    derived->column_count = schema_columns(schema, derived->columns);
    derived->selected_column = 0;
    for (size_t i = 0; i < derived->column_count; i++)
        if (strcmp(column_name(schema, derived->columns[i]), buffer_text(&view->selected)) == 0)
            derived->selected_column = i;
    return counters_numbered(schema, &derived->arena, &derived->numbered);
}

static const char *filter_of(const struct view *view)
{
    return *view->filter.text ? view->filter.text : NULL;
}

static bool prepare_counters(struct view *view)
{
    struct counter_items *listed = &view->derived.listed;
    size_t *cursor = &view->counter_rows.cursor;
    const struct counter_query query = {
        .order = view->counter_order,
        .inverted = view->settings.inverted,
        .raw = view->settings.basis.raw,
        .hide_zero = view->settings.hide_zero,
        .filter = filter_of(view),
    };

    if (!counters_listed(view->frame, &query, &view->derived.arena, listed))
        return false;
    *cursor = MIN(*cursor, MAX(listed->count, 1) - 1);
    for (size_t i = 0; i < listed->count; i++)
        if (strcmp(listed->items[i].name, buffer_text(&view->selected)) == 0)
            *cursor = i;
    return true;
}

/* Only the window is put in order, when it is drawn. Rows that show the same %CPU keep their
 * places, which is calmer to read and less to send. */
static struct ordering order_of(const struct view *view)
{
    return (struct ordering){
        .by_id = view->by_id,
        .column = view_column(view),
        .basis = view->settings.basis,
        .inverted = view->settings.inverted,
        .grain = view_column(view).kind == COLUMN_BUSY && !view->settings.basis.totals ? 0.1 : 0,
        .limit = 1,
    };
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

static bool prepare_cpus(struct view *view)
{
    const struct ordering order =
        view->heat_map ? (struct ordering){.by_id = true} : order_of(view);

    if (!prepare_leading_cpus(view) ||
        !listing_of_cpus(view->frame, view->settings.cpu_grouping, &order, &view->derived.arena,
                         &view->cpus.listing))
        return false;
    pane_follow(&view->cpus);
    return true;
}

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

static bool prepare_threads(struct view *view)
{
    struct derived *derived = &view->derived;
    struct level *level = view_level(view);

    derived->query = (struct thread_query){
        .order = order_of(view),
        .grouping = level->grouping,
        .filter = view->levels[0].page == PAGE_TABLES ? filter_of(view) : NULL,
        .fold_exited = true,
        .remainders = true,
        .within = derived->within,
        .apart = level->threads.selected ? &level->threads.selection.key : NULL,
    };
    for (size_t i = 1; i <= view->depth; i++)
        narrow_query(view, &view->levels[i].subject.key);
    if (derived->query.order.basis.totals)
        derived->frame = view_whole_frame(view);
    if (!derived->frame || !listing_of_threads(derived->frame, &derived->query, &derived->arena,
                                               &level->threads.listing))
        return false;
    pane_follow(&level->threads);
    return true;
}

bool view_prepare(struct view *view)
{
    struct derived *derived = &view->derived;
    const enum page page = view_level(view)->page;

    if (derived->ready || !view->frame)
        return derived->ready;
    derived->frame = view->frame;
    derived->ready = prepare_columns(view) && (page != PAGE_COUNTERS || prepare_counters(view)) &&
                     (page != PAGE_TABLES || (prepare_cpus(view) && prepare_threads(view)));
    if (!derived->ready)
        view_invalidate(view);
    return derived->ready;
}
