/* The page with the system calls of a thread, a group or everything. */
#include <inttypes.h>

#include "countertop/base/clock.h"
#include "countertop/base/number.h"
#include "view/actions.h"
#include "view/widgets/pictures.h"

enum {
    NAME_WIDTH = 23,
    NUMBER_WIDTH = 10,
    NUMBER_COLUMNS = 4,
    NARROW = 60, /* no room for the mean */
};

/* The subject's calls in a run of the history's frames. */
struct span {
    struct syscall_sum sum;
    struct string_pool texts;
    const struct frame *last; /* holds a reference, so that its address tells it from others */
    uint64_t counted_ns;
    bool partial;
};

struct syscalls {
    struct span totals;
    struct syscall_table table;
    uint64_t counted_ns; /* these two are of the table */
    enum quality quality;
    enum syscall_order order;
    bool inverted;
    struct scroller scroller;
    struct buffer selected; /* the name at the cursor; empty at the top, which stays the top */
    struct error refusal;
};

static const struct hint hints[] = {
    {"Esc", "back", PRESS_ESCAPE, 0}, {"<>", "sort", '>', 3}, {"t", "totals", 't', 4},
    {"Z", "pause", 'Z', 6},           {"s", "save", 's', 5},  {0},
};

static struct syscalls *page_of(const struct view *view)
{
    return view->states[PAGE_SYSCALLS];
}

static void span_clear(struct span *span)
{
    syscall_sum_free(&span->sum);
    string_pool_free(&span->texts);
    frame_unref(span->last);
    *span = (struct span){0};
}

static void leave(struct view *view)
{
    struct syscalls *page = page_of(view);

    span_clear(&page->totals);
    buffer_free(&page->selected);
    *page = (struct syscalls){.order = page->order};
}

bool view_wants_syscalls(const struct view *view)
{
    return view_page(view) == &syscalls_page;
}

void view_take_syscalls_reply(struct view *view, const struct error *failure)
{
    if (view_wants_syscalls(view))
        page_of(view)->refusal = failure ? *failure : (struct error){0};
}

/* A group is what its row stood for: within the zooms and the filter, but on every CPU. */
static struct syscall_list calls_in(struct view *view, const struct frame *frame,
                                    struct arena *arena)
{
    const struct listing_key *subject = &view_level(view)->subject.key;
    struct listing_key within[MAX_LEVELS];
    struct thread_query query = {
        .filter = *view->filter.text && !view_level(view)->one_counter ? view->filter.text : NULL,
        .within = within,
    };

    for (size_t i = 1; i <= view->depth; i++)
        if (view->levels[i].subject.key.kind < ENTRY_IDLE)
            within[query.within_count++] = view->levels[i].subject.key;

    const struct row *row = subject->kind == ENTRY_ALL
                                ? &frame->all
                                : listing_thread_row(frame, &query, subject, arena);
    return row ? row->syscalls : (struct syscall_list){0};
}

static bool span_add(struct view *view, struct span *span, const struct frame *frame)
{
    AUTO(arena_free) struct arena scratch = {0};
    bool ok = true;

    if (frame_restarts_totals(frame, span->last)) {
        span_clear(span);
    } else if (frame->syscalls != QUALITY_ABSENT) {
        const struct syscall_list calls = calls_in(view, frame, &scratch);

        ok = syscall_sum_add(&span->sum, &calls, &span->texts) && !scratch.failed;
        span->counted_ns += frame->interval_ns;
        span->partial |= frame->syscalls == QUALITY_ESTIMATE;
    }
    frame_unref(span->last);
    span->last = frame_ref(frame);
    return ok;
}

/* Goes on from the last frame summed, so that totals outlast the history. */
static bool follow_history(struct view *view, struct span *span)
{
    const uint64_t first = history_first(view->history);
    uint64_t next = view->position + 1;

    if (span->last == view->frame)
        return true;
    while (next > first && (!span->last || history_at(view->history, next - 1) != span->last))
        next--;
    if (next <= first)
        span_clear(span);
    for (; next < view->position; next++)
        if (history_at(view->history, next) &&
            !span_add(view, span, history_at(view->history, next)))
            return false;
    return span_add(view, span, view->frame);
}

static const struct syscall_row *row_at(const struct syscalls *page, size_t place)
{
    if (!place)
        return &page->table.whole;
    return &page->table.rows[page->inverted ? page->table.count - place : place - 1];
}

static bool prepare(struct view *view)
{
    struct syscalls *page = page_of(view);
    struct arena *arena = &view->derived.arena;
    const struct span *totals = &page->totals;
    const bool as_totals = view->settings.basis.totals;

    if ((as_totals || totals->last) && !follow_history(view, &page->totals))
        return false;
    page->counted_ns = as_totals ? totals->counted_ns : view->frame->interval_ns;
    page->quality = !as_totals            ? view->frame->syscalls
                    : !totals->counted_ns ? QUALITY_ABSENT
                    : totals->partial     ? QUALITY_ESTIMATE
                                          : QUALITY_EXACT;
    page->table = syscall_table_of(as_totals ? syscall_sum_list(&totals->sum)
                                             : calls_in(view, view->frame, arena),
                                   page->order, arena);
    for (size_t place = 1; page->selected.length && place <= page->table.count; place++)
        if (strcmp(row_at(page, place)->name, buffer_text(&page->selected)) == 0)
            page->scroller.cursor = place;
    return !arena->failed;
}

static const char *mark_of(const struct syscalls *page)
{
    return page->quality == QUALITY_ESTIMATE ? "~" : "";
}

static struct readout spell_calls(const struct view *view, uint64_t calls)
{
    const struct syscalls *page = page_of(view);
    const bool as_totals = view->settings.basis.totals;
    const double number = as_totals
                              ? (double)calls
                              : (double)calls * NS_PER_SECOND / (double)MAX(page->counted_ns, 1);

    if (as_totals && number < 1e8)
        return readout_printf(STYLE_PLAIN, "%s%" PRIu64, mark_of(page), calls);
    return readout_printf(STYLE_PLAIN, "%s%s", mark_of(page), number_shorten(number).text);
}

static struct readout spell_time(const struct view *view, uint64_t time_ns)
{
    const struct syscalls *page = page_of(view);

    if (view->settings.basis.totals)
        return readout_seconds(mark_of(page), (double)time_ns / NS_PER_SECOND);
    return readout_percent(mark_of(page), 100 * (double)time_ns / (double)MAX(page->counted_ns, 1));
}

struct line_cells {
    const char *name;
    struct readout numbers[NUMBER_COLUMNS];
    const char *error;
};

static void draw_cells(struct view *view, struct pen pen, const struct line_cells *cells,
                       bool heading)
{
    const int numbers = NUMBER_COLUMNS - (pen.grid->width < NARROW);
    const int room = pen_room(&pen) - numbers * NUMBER_WIDTH - (int)sizeof "  ECONNRESET";
    struct pen name = pen_take(&pen, MIN(MAX(room, NUMBER_WIDTH), NAME_WIDTH));

    if (heading)
        add_zone(view, TARGET_HEADING, SYSCALLS_BY_NAME, name);
    pen_text(&name, heading ? STYLE_HEADING : STYLE_PLAIN, cells->name);
    for (int i = 0; i < numbers; i++) {
        const struct pen cell = pen_take(&pen, NUMBER_WIDTH);

        if (heading && i < SYSCALLS_BY_NAME)
            add_zone(view, TARGET_HEADING, (size_t)i, cell);
        pen_number(cell, cells->numbers[i].style, cells->numbers[i].text);
    }
    pen_take(&pen, 2);
    pen_text(&pen, heading ? STYLE_HEADING : STYLE_PLAIN, cells->error);
}

static struct readout title_of(const struct syscalls *page, const struct glyphs *glyphs,
                               enum syscall_order order, const char *title)
{
    const bool rising = page->inverted != (order == SYSCALLS_BY_NAME);

    return readout_printf(STYLE_HEADING, "%s%s",
                          page->order != order ? ""
                          : rising             ? glyphs->ascending
                                               : glyphs->descending,
                          title);
}

static void draw_heading(struct view *view, struct pen pen)
{
    const struct syscalls *page = page_of(view);
    const struct glyphs *glyphs = pen.grid->glyphs;
    const bool as_totals = view->settings.basis.totals;
    const struct readout name = title_of(page, glyphs, SYSCALLS_BY_NAME, "SYSCALL");
    const struct line_cells cells = {
        name.text,
        {title_of(page, glyphs, SYSCALLS_BY_CALLS, as_totals ? "CALLS" : "CALLS/s"),
         title_of(page, glyphs, SYSCALLS_BY_ERRORS, as_totals ? "ERRORS" : "ERRORS/s"),
         title_of(page, glyphs, SYSCALLS_BY_TIME, as_totals ? "TIME" : "%TIME"),
         readout_printf(STYLE_HEADING, "EACH")},
        "ERROR",
    };

    pen_restyle(pen, STYLE_HEADING);
    pen_take(&pen, 1);
    draw_cells(view, pen, &cells, true);
}

static void draw_row(struct view *view, struct pen line, size_t place)
{
    const struct syscalls *page = page_of(view);
    const struct syscall_row *row = row_at(page, place);
    const struct syscall_count *commonest = row->commonest;
    struct readout error = readout_printf(STYLE_PLAIN, "%s", commonest ? commonest->error : "");
    struct pen pen = line;

    if (commonest && commonest->calls < row->errors)
        error =
            readout_printf(STYLE_PLAIN, "%s %s", commonest->error,
                           readout_coverage((double)commonest->calls / (double)row->errors).text);

    struct line_cells cells = {
        place ? row->name : "all",
        {spell_calls(view, row->calls), spell_calls(view, row->errors),
         spell_time(view, row->time_ns),
         row->calls ? readout_seconds(mark_of(page),
                                      (double)row->time_ns / (double)row->calls / NS_PER_SECOND)
                    : readout_printf(STYLE_FAINT, "none")},
        error.text,
    };
    cells.numbers[SYSCALLS_BY_ERRORS].style = row->errors ? STYLE_WARNING : STYLE_FAINT;
    pen_text(&pen, STYLE_PLAIN, place == page->scroller.cursor ? ">" : " ");
    draw_cells(view, pen, &cells, false);
    if (place == page->scroller.cursor)
        pen_restyle(line, STYLE_SELECTED);
}

static void draw_absence(const struct view *view, struct grid *grid, struct band band)
{
    const struct error *refusal = &page_of(view)->refusal;
    AUTO(buffer_free) struct buffer text = {0};

    if (*refusal->cause)
        buffer_printf(&text, "%s%s%s", refusal->cause, *refusal->remedy ? "; " : "",
                      refusal->remedy);
    else if (view->settings.recording || view->ended)
        buffer_puts(&text,
                    "System calls were not counted then; --syscalls counts them throughout.");
    else if (view->paused)
        buffer_puts(&text, "System calls were not counted then; Z shows them as they are now.");
    else
        buffer_puts(&text, "Counting system calls...");
    paragraph_draw(grid, band, *refusal->cause ? STYLE_WARNING : STYLE_FAINT, buffer_text(&text));
}

static struct list list_of(struct view *view)
{
    struct syscalls *page = page_of(view);

    return (struct list){&page->scroller,
                         page->quality == QUALITY_ABSENT ? 0 : 1 + page->table.count};
}

static void draw_title(struct view *view, struct pen pen)
{
    const struct syscalls *page = page_of(view);
    AUTO(buffer_free) struct buffer title = {0};

    buffer_puts(&title, "System calls of ");
    write_key_name(&title, &view_level(view)->subject.key);
    if (view->settings.basis.totals && page->counted_ns)
        buffer_printf(&title, ": totals of %s", readout_duration(page->counted_ns).text);
    picture_title(pen, buffer_text(&title),
                  window_remark(page->scroller.top, page->scroller.page, list_of(view).count).text);
}

static void measure(UNUSED struct view *view, UNUSED const struct grid *grid,
                    struct layout_wishes *wishes)
{
    wishes->lines[PART_LOWER_HEADING] = 1;
}

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    struct syscalls *page = page_of(view);
    const struct band band = layout->parts[PART_LOWER_ROWS];
    const size_t end = scroller_settle(&page->scroller, list_of(view).count, band.height);

    draw_title(view, band_pen(grid, layout->parts[PART_LOWER_TITLE]));
    draw_heading(view, band_pen(grid, layout->parts[PART_LOWER_HEADING]));
    if (page->quality == QUALITY_ABSENT) {
        draw_absence(view, grid, band);
        return;
    }
    for (size_t place = page->scroller.top; place < end; place++)
        draw_row(view, grid_pen(grid, band.y + (int)(place - page->scroller.top)), place);
    add_rows_zone(view, TARGET_ROW, page->scroller.top, band);
    buffer_clear(&page->selected);
    buffer_puts(&page->selected, row_at(page, page->scroller.cursor)->name);
}

static struct request sort_by(struct view *view, size_t order, bool inverted)
{
    struct syscalls *page = page_of(view);

    page->order = (enum syscall_order)order;
    page->inverted = inverted;
    view_invalidate(view);
    return NO_REQUEST;
}

static struct request sort(struct view *view, enum action action)
{
    const struct syscalls *page = page_of(view);

    if (action == ACTION_INVERT)
        return sort_by(view, page->order, !page->inverted);
    if (action == ACTION_ORDER_BY_ID)
        return sort_by(view, page->order == SYSCALLS_BY_NAME ? SYSCALLS_BY_CALLS : SYSCALLS_BY_NAME,
                       false);
    return sort_by(view, scroller_neighbour(page->order, SYSCALLS_BY_NAME + 1, action), false);
}

static struct request click(struct view *view, UNUSED enum target target, size_t order)
{
    return sort_by(view, order, page_of(view)->order == order && !page_of(view)->inverted);
}

static struct request close_page(struct view *view, UNUSED enum action action)
{
    view_zoom_out(view);
    return NO_REQUEST;
}

/* The filter is a part of what the subject is. */
static struct request keep_filter(struct view *view, UNUSED enum action action)
{
    return view_message(view, "Filter threads before pressing y");
}

/* With no row selected, the subject is what was last zoomed into. */
static struct request open_page(struct view *view, UNUSED enum action action)
{
    const struct pane *pane = view_selected_pane(view);
    const struct listing_key *subject =
        pane ? &pane->selection.key : &view_level(view)->subject.key;

    if (is_cpu_kind(subject->kind) || subject->kind == ENTRY_IDLE)
        view_message(view, "System calls are counted by thread: select a thread, a group or all");
    else if (view_may_zoom_in(view, PAGE_SYSCALLS))
        view_zoom_in(view, PAGE_SYSCALLS, subject);
    return NO_REQUEST;
}

const struct page syscalls_page = {
    .state_size = sizeof(struct syscalls),
    .hints = hints,
    .leave = leave,
    .prepare = prepare,
    .measure = measure,
    .draw = draw,
    .list = list_of,
    .keys = {[ACTION_LEFT] = sort,
             [ACTION_RIGHT] = sort,
             [ACTION_INVERT] = sort,
             [ACTION_ORDER_BY_ID] = sort,
             [ACTION_FILTER] = keep_filter,
             [ACTION_SYSCALLS] = close_page},
    .global_keys = {[ACTION_SYSCALLS] = open_page},
    .click = click,
};
