/* The page with the functions of a thread or a group, as a tree. */
#include "view/pages/functions.h"

#include <inttypes.h>

#include "countertop/base/hashmap.h"
#include "countertop/view/functions.h"
#include "view/widgets/pictures.h"

#define TITLE         "Functions of "
#define WAITING_EVENT "blocked-time"

enum {
    SHARE_WIDTH = 7,
    BAR_WIDTH = 10,
    OBJECT_WIDTH = 20,
    WIDE = 72,  /* room for objects */
    WIDER = 96, /* and for bars */
    INDENT = 2,
    HOT_PARTS = 10, /* by callees, a row with one such part of the whole starts open */
};

struct function_list {
    struct function_request request;
    struct listing_key within[MAX_LEVELS];
    struct cpuset cpus;

    struct function_report report;
    enum call_direction direction;
    struct hashmap choices; /* by path, whether the user has opened or closed a row */
    call_rows rows;
    struct scroller scroller;
};

static const struct hint hints[] = {
    {"Esc", "back", PRESS_ESCAPE, 0}, {"Right", "open", PRESS_RIGHT, 3},
    {"Left", "close", PRESS_LEFT, 6}, {"Tab", "callers/callees", PRESS_TAB, 4},
    {"s", "flame graph", 's', 5},     {0},
};

static struct function_list *list_in(const struct view *view)
{
    return view->states[PAGE_FUNCTIONS];
}

static const char *filter_of(const struct schema *schema, const char *event)
{
    const int index = schema_find_event(schema, event);

    return index >= 0 && *schema->events[index].label.filter ? schema->events[index].label.filter
                                                             : NULL;
}

/* What has exited cannot be sampled, but its successors of the same name can. */
static struct listing_key living(struct listing_key key)
{
    if (key.kind >= ENTRY_EXITED_THREADS && key.kind <= ENTRY_EXITED_CHILDREN)
        key = (struct listing_key){ENTRY_NAME, NO_ID, 0, key.name};
    return key;
}

static void describe_group(struct view *view, struct function_list *list)
{
    struct thread_query *group = &list->request.group;

    group->order.by_id = true;
    group->within = list->within;
    group->filter = *view->filter.text && !view_level(view)->one_counter ? view->filter.text : NULL;
    for (size_t i = 1; i <= view->depth; i++) {
        const struct listing_key *subject = &view->levels[i].subject.key;

        if (is_cpu_kind(subject->kind)) {
            listing_cpu_members(view->frame, subject, &list->cpus);
            group->cpus = &list->cpus;
        } else if (subject->kind != ENTRY_ALL) {
            list->within[group->within_count++] = living(*subject);
        }
    }
}

/* NULL for the clock. The kernel's figures cannot be sampled, but blocks can be traced. */
static const char *event_to_sample(const struct schema *schema, struct column column)
{
    if (column.kind != COLUMN_EVENT)
        return NULL;

    const char *name = column_name(schema, column);
    return !schema->events[column.index].label.figure || strcmp(name, WAITING_EVENT) == 0 ? name
                                                                                          : NULL;
}

struct request open_functions(struct view *view, const struct listing_key *key,
                              const struct listing_entry *entry)
{
    const struct column column = view_column(view);

    if (view->settings.local && entry->exited &&
        (entry->kind == ENTRY_THREAD || entry->kind == ENTRY_PROCESS))
        return view_message(view, "That %s has exited",
                            entry->kind == ENTRY_THREAD ? "thread" : "process");
    return sample_functions(view, key, entry->thread ? entry->thread->who.pid : (int32_t)entry->id,
                            event_to_sample(view->frame->schema, column));
}

struct request sample_functions(struct view *view, const struct listing_key *key, int32_t pid,
                                const char *event)
{
    struct function_list *list = list_in(view);
    struct function_request *request = &list->request;
    const struct listing_key subject = living(*key);

    if (!view->settings.local)
        return view_message(view, "Functions can be sampled only while counting on this machine");
    if (!view_may_zoom_in(view, PAGE_FUNCTIONS))
        return NO_REQUEST;

    request->event = event;
    request->filter = event ? filter_of(view->frame->schema, event) : NULL;
    request->waits = request->event && strcmp(request->event, WAITING_EVENT) == 0;
    list->direction = request->waits ? BY_CALLEES : BY_CALLERS;
    list->choices = HASHMAP_OF(uint64_t, bool);
    if (key->kind == ENTRY_THREAD) {
        request->pid = pid;
        request->tid = (int32_t)key->id;
    }
    view_zoom_in(view, PAGE_FUNCTIONS, &subject);
    if (!request->tid)
        describe_group(view, list);
    return (struct request){.kind = REQUEST_SAMPLE, .sample = request};
}

static void leave(struct view *view)
{
    struct function_list *list = list_in(view);

    arena_free(&list->report.arena);
    hashmap_free(&list->choices);
    VECTOR_FREE(&list->rows);
    *list = (struct function_list){0};
}

const struct function_report *view_functions(const struct view *view)
{
    return view_has_open(view, PAGE_FUNCTIONS) ? &list_in(view)->report : NULL;
}

static enum call_verdict judge(const struct call_row *row, void *context)
{
    const struct function_list *list = context;
    const bool *chosen = hashmap_get(&list->choices, &row->path);
    const bool is_hot =
        list->direction == BY_CALLEES && row->total * HOT_PARTS >= list->report.weight;

    return (chosen ? *chosen : is_hot) ? CALL_OPEN : CALL_CLOSED;
}

static const struct call_row *selected_row(const struct function_list *list)
{
    return list->scroller.cursor < list->rows.count ? &list->rows.items[list->scroller.cursor]
                                                    : NULL;
}

static void list_rows(struct view *view)
{
    struct function_list *list = list_in(view);
    const struct call_query query = {list->report.stacks, list->report.count, list->direction,
                                     judge, list};
    const uint64_t path =
        list->scroller.cursor && selected_row(list) ? selected_row(list)->path : 0;

    if (!call_tree_list(&query, &list->rows))
        view_message(view, "Out of memory: rows are missing");
    for (size_t i = 0; path && i < list->rows.count; i++)
        if (list->rows.items[i].path == path)
            list->scroller.cursor = i;
}

/* The row with the most time of its own among those of a function, or of any with NULL. */
static void select_busiest(struct function_list *list, const struct function *function)
{
    const struct call_row *best = NULL;

    VECTOR_FOR_EACH (row, &list->rows)
        if ((!function || row->function == function) && (!best || row->self > best->self) &&
            (list->direction == BY_CALLEES || !row->depth))
            best = row;
    list->scroller.cursor = best ? (size_t)(best - list->rows.items) : 0;
}

void view_show_functions(struct view *view, const struct function_report *report)
{
    struct function_list *list = list_in(view);
    const bool is_first = !list->rows.count;

    arena_free(&list->report.arena);
    list->report = *report;
    list_rows(view);
    if (is_first)
        select_busiest(list, NULL);
}

static struct request turn_round(struct view *view, UNUSED enum action action)
{
    struct function_list *list = list_in(view);
    const struct function *function = selected_row(list) ? selected_row(list)->function : NULL;

    list->direction = list->direction == BY_CALLERS ? BY_CALLEES : BY_CALLERS;
    list->scroller.top = 0;
    list_rows(view);
    select_busiest(list, function);
    return NO_REQUEST;
}

/* Enter opens or closes. Right opens, and then steps in; Left closes, and then steps out. */
static struct request open_or_close(struct view *view, enum action action)
{
    struct function_list *list = list_in(view);
    const struct call_row *row = selected_row(list);

    if (!row)
        return NO_REQUEST;

    const bool opens = action == ACTION_ZOOM ? !row->is_open : action == ACTION_RIGHT;
    if (row->has_children && opens != row->is_open) {
        bool *choice = hashmap_put(&list->choices, &row->path, NULL);

        if (choice)
            *choice = opens;
        list_rows(view);
    } else if (opens) {
        list->scroller.cursor += row->is_open;
    } else {
        while (row->depth && selected_row(list)->depth >= row->depth)
            list->scroller.cursor--;
    }
    return NO_REQUEST;
}

static struct request save(struct view *view, UNUSED enum action action)
{
    return (struct request){.kind = list_in(view)->report.samples ? REQUEST_SAVE_FLAME_GRAPH
                                                                  : REQUEST_SAVE_TEXT};
}

/* The spans of a line. Those that there is no room for are empty. */
struct spans {
    struct pen cursor, self, total, bar, name, object;
};

static struct spans spans_of(struct pen pen)
{
    const int width = pen.grid->width;
    struct spans spans;

    spans.cursor = pen_take(&pen, 1);
    spans.self = pen_take(&pen, SHARE_WIDTH);
    spans.total = pen_take(&pen, SHARE_WIDTH);
    pen_take(&pen, width >= WIDER);
    spans.bar = pen_take(&pen, width >= WIDER ? BAR_WIDTH : 0);
    pen_take(&pen, 1);
    spans.name = pen_take(&pen, pen_room(&pen) - (width >= WIDE ? OBJECT_WIDTH : 0));
    pen_take(&pen, 1);
    spans.object = pen;
    return spans;
}

static void draw_heading(struct pen pen, enum call_direction direction)
{
    struct spans spans = spans_of(pen);

    pen_restyle(pen, STYLE_HEADING);
    pen_number(spans.self, STYLE_HEADING, "SELF");
    pen_number(spans.total, STYLE_HEADING, "TOTAL");
    pen_text(&spans.name, STYLE_HEADING,
             direction == BY_CALLERS ? "  FUNCTION, then its callers"
                                     : "  FUNCTION, then its callees");
    pen_text(&spans.object, STYLE_HEADING, "OBJECT");
}

static void draw_share(struct pen pen, enum style style, uint64_t part, uint64_t whole)
{
    const double percent = 100 * (double)part / (double)whole;

    pen_number(pen, part ? style : STYLE_FAINT,
               part && percent < 0.1 ? "<0.1%" : readout_printf(style, "%.1f%%", percent).text);
}

/* `shift` is the depth at the left edge. A row that lies beyond it is marked. */
static void draw_row(const struct function_list *list, const struct call_row *row, uint32_t shift,
                     struct spans spans)
{
    const uint64_t whole = list->report.weight;
    const bool by_self = list->direction == BY_CALLERS;

    draw_share(spans.self, by_self ? STYLE_STRONG : STYLE_PLAIN, row->self, whole);
    draw_share(spans.total, by_self ? STYLE_PLAIN : STYLE_STRONG, row->total, whole);
    picture_bar(spans.bar, (double)(by_self ? row->self : row->total) / (double)whole, false);
    if (row->depth < shift)
        pen_text(&spans.name, STYLE_FAINT, "<");
    else
        pen_take(&spans.name,
                 MIN(INDENT * (int)(row->depth - shift), pen_room(&spans.name) * 2 / 3));
    pen_text(&spans.name, STYLE_ACCENT, row->is_open ? "- " : row->has_children ? "+ " : "  ");
    pen_text(&spans.name, STYLE_PLAIN, row->function->name);
    pen_text(&spans.object, STYLE_FAINT, row->function->object);
}

static void draw_rows(struct function_list *list, struct grid *grid, struct band band)
{
    const size_t end = scroller_settle(&list->scroller, list->rows.count, band.height);

    if (!selected_row(list)) {
        paragraph_draw(grid, band, STYLE_FAINT,
                       list->request.waits ? "  No waits yet."
                                           : "  No samples yet: they come when a thread runs.");
        return;
    }

    /* Deep in the tree, all moves left, so that the selected name has half of the room. */
    const struct pen names = spans_of(grid_pen(grid, 0)).name;
    const uint32_t depth = selected_row(list)->depth;
    const uint32_t shift = depth - MIN(depth, (uint32_t)pen_room(&names) / 2 / INDENT);

    for (size_t place = list->scroller.top; place < end; place++) {
        const struct pen line = grid_pen(grid, band.y + (int)(place - list->scroller.top));
        struct spans spans = spans_of(line);

        draw_row(list, &list->rows.items[place], shift, spans);
        if (place == list->scroller.cursor) {
            pen_text(&spans.cursor, STYLE_PLAIN, ">");
            pen_restyle(line, STYLE_SELECTED);
        }
    }
}

static void write_amount(const struct function_report *report, struct buffer *out)
{
    if (report->is_time)
        buffer_printf(out, ": %s off a CPU", readout_duration(report->weight).text);
    else
        buffer_printf(out, ": %" PRIu64 " samples of %s", report->samples, report->event ?: "");
}

void view_title_functions(struct view *view, struct buffer *out)
{
    buffer_puts(out, TITLE);
    write_key_name(out, &view_level(view)->subject.key);
    write_amount(&list_in(view)->report, out);
}

/* A long name gives way to the numbers. */
static void draw_title(struct view *view, struct pen pen)
{
    const struct function_report *report = &list_in(view)->report;
    const struct glyphs *glyphs = pen.grid->glyphs;
    AUTO(buffer_free) struct buffer name = {0};
    AUTO(buffer_free) struct buffer amount = {0};

    write_key_name(&name, &view_level(view)->subject.key);
    write_amount(report, &amount);
    if (report->lost)
        buffer_printf(&amount, ", %" PRIu64 " lost", report->lost);
    if (report->throttled)
        buffer_printf(&amount, ", %" PRIu64 " throttled", report->throttled);
    picture_rule_begin(&pen, STYLE_ACCENT, TITLE);

    const int room =
        MAX(pen_room(&pen) - text_cells(glyphs, buffer_text(&amount)), pen_room(&pen) / 4);
    struct pen span = pen_take(&pen, MIN(text_cells(glyphs, buffer_text(&name)), room));
    pen_tail(&span, STYLE_ACCENT, buffer_text(&name));
    pen_text(&pen, STYLE_ACCENT, buffer_text(&amount));
    picture_rule_end(&pen, "");
}

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    struct function_list *list = list_in(view);
    const struct band band = layout->parts[PART_LOWER_ROWS];
    const int noted = paragraph_draw(grid, (struct band){band.y, MIN(band.height / 4, 2)},
                                     STYLE_WARNING, list->report.note ?: "");
    const int headed = band.height > 1;
    const struct band rows = {band.y + noted + headed, band.height - noted - headed};

    draw_title(view, band_pen(grid, layout->parts[PART_LOWER_TITLE]));
    if (headed)
        draw_heading(grid_pen(grid, rows.y - 1), list->direction);
    draw_rows(list, grid, rows);
    add_rows_zone(view, TARGET_ROW, list->scroller.top, rows);
}

static struct list list_of(struct view *view)
{
    return (struct list){&list_in(view)->scroller, list_in(view)->rows.count};
}

const struct page functions_page = {
    .state_size = sizeof(struct function_list),
    .hints = hints,
    .leave = leave,
    .draw = draw,
    .list = list_of,
    .keys = {[ACTION_LEFT] = open_or_close,
             [ACTION_RIGHT] = open_or_close,
             [ACTION_ZOOM] = open_or_close,
             [ACTION_NEXT_PANE] = turn_round,
             [ACTION_SAVE_TEXT] = save},
};
