/* The timeline's window onto the past, and its keys. */
#include "view/pages/timeline.h"

#include "countertop/base/clock.h"
#include "view/draw.h"

enum {
    LONG_MOVE = 10
};

static const struct hint hints[] = {
    {"Esc", "back", PRESS_ESCAPE, 0},
    {"<>", "move", '>', 6},
    {"+ -", "zoom", '+', 3},
    {"p", "peak", 'p', 5},
    {"Enter", "go", PRESS_ENTER, 4},
    {"Up Down", "column", PRESS_DOWN, 7},
    {"j", "jump", 'j', 8},
    {0},
};

static struct timeline *timeline_of(const struct view *view)
{
    return view->states[PAGE_TIMELINE];
}

static size_t bin_count(const struct view *view)
{
    return (size_t)MIN(MAX(timeline_of(view)->width, 1), MAX_BINS);
}

static uint64_t frame_length(const struct view *view)
{
    return MAX(view->frame->schema->delay_ns ?: view->frame->interval_ns, NS_PER_MS);
}

/* With the first frame's interval. */
static uint64_t start_of_past(const struct view *view)
{
    const uint64_t first_ns = timeline_of(view)->range.first_ns;

    return first_ns - MIN(frame_length(view), first_ns);
}

static uint64_t fitting_step(const struct view *view)
{
    return (timeline_of(view)->range.last_ns - start_of_past(view)) / bin_count(view) + 1;
}

/* The window moves only when the cursor leaves it, and by whole bins, so that peaks stay put. */
static struct binning place_window(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    const uint64_t step_ns = timeline->zoom_ns;
    const size_t count = bin_count(view);

    if (!step_ns || step_ns >= fitting_step(view))
        return (struct binning){start_of_past(view), fitting_step(view), count};

    const uint64_t cursor = timeline->cursor_ns / step_ns;
    const uint64_t last = timeline->range.last_ns / step_ns;
    uint64_t first = timeline->first_ns / step_ns;

    if (cursor < first || cursor - first >= count)
        first = cursor - MIN(count / 2, cursor);
    first = MAX(MIN(first, last - MIN(count - 1, last)), start_of_past(view) / step_ns);
    timeline->first_ns = first * step_ns;
    return (struct binning){timeline->first_ns, step_ns, count};
}

static bool prepare(struct view *view)
{
    struct timeline *timeline = timeline_of(view);
    const char *column = view_counter(view).name;

    if (timeline->moves != view->moves)
        timeline->cursor_ns = frame_moment(view->frame);
    timeline->moves = view->moves;
    timeline->range = eras_range(view_eras(view));
    timeline->cursor_ns =
        MIN(MAX(timeline->cursor_ns, start_of_past(view)), timeline->range.last_ns);

    const struct binning binning = place_window(view);
    if (!view->settings.recording || !inquiry_asks(&view->timeline, column, binning))
        inquiry_ask(&view->timeline, column, binning);
    if (!view->settings.recording)
        inquiry_answer_from(&view->timeline, view->history);
    return true;
}

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    struct timeline *timeline = timeline_of(view);

    if (timeline->width != grid->width - GRAPH_AXIS_WIDTH) {
        timeline->width = grid->width - GRAPH_AXIS_WIDTH;
        prepare(view);
    }
    draw_timeline(view, grid, layout);
}

static void leave(struct view *view)
{
    inquiry_free(&view->timeline);
}

static struct request open_timeline(struct view *view, UNUSED enum action action)
{
    if (view_page(view) == &timeline_page) {
        view_zoom_out(view);
    } else if (!view_counter(view).name || view_counter(view).family) {
        view_message(view, "Select one counter to see its timeline");
    } else if (view_may_zoom_in(view, PAGE_TIMELINE)) {
        view_follow_cursor(view);
        view_zoom_in(view, PAGE_TIMELINE, &view->levels[0].subject.key);
        *timeline_of(view) = (struct timeline){.width = view->graph_points};
        view->paused |= view->settings.recording;
    }
    return NO_REQUEST;
}

static uint64_t bin_start(const struct survey *survey, size_t bin)
{
    return survey->first_ns + bin * survey->step_ns;
}

/* On the bin's peak, so that zooming closes in on it. */
static void put_cursor(struct view *view, size_t bin)
{
    const struct survey *survey = &view->timeline.survey;
    const uint64_t peak_ns = survey->bins[bin].peak.moment_ns;
    const bool within = survey_bin_of(survey, peak_ns) == (ptrdiff_t)bin;

    timeline_of(view)->cursor_ns = within ? peak_ns : bin_start(survey, bin);
    view_invalidate(view);
}

/* Also beyond that bin's frame, which may reach out of the window. */
static uint64_t beyond_window(const struct survey *survey, const struct survey_bin *bin, bool back)
{
    const struct survey_point *frame = &bin->peak;
    const uint64_t before_ns = survey->first_ns - (survey->first_ns > 0);

    if (!back)
        return MAX(bin_start(survey, survey->count), frame->moment_ns + survey->step_ns);
    return bin->has_frames ? MIN(before_ns, frame->moment_ns - frame->interval_ns) : before_ns;
}

/* To the next bin that shows another frame; failing that, just out of the window. */
static void move_once(struct view *view, bool back)
{
    const struct survey *survey = &view->timeline.survey;
    struct timeline *timeline = timeline_of(view);
    const size_t from = timeline_cursor_bin(view);
    const uint64_t beyond_ns = beyond_window(survey, &survey->bins[from], back);

    for (size_t bin = from; back ? bin-- > 0 : ++bin < survey->count;) {
        if (survey->bins[bin].has_frames &&
            survey->bins[bin].peak.moment_ns != survey->bins[from].peak.moment_ns) {
            put_cursor(view, bin);
            return;
        }
    }
    if (back ? beyond_ns >= timeline->range.first_ns
             : bin_start(survey, survey->count) <= timeline->range.last_ns)
        timeline->cursor_ns = beyond_ns;
}

static struct request move(struct view *view, enum action action)
{
    const struct survey *survey = &view->timeline.survey;
    struct timeline *timeline = timeline_of(view);
    const bool back = action == ACTION_LEFT || action == ACTION_EARLIER ||
                      action == ACTION_MUCH_EARLIER || action == ACTION_PAGE_UP;
    const uint64_t bins =
        action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN ? survey->count : LONG_MOVE;
    const uint64_t far_ns = bins * survey->step_ns;

    if (action == ACTION_FIRST || action == ACTION_LAST)
        timeline->cursor_ns =
            action == ACTION_FIRST ? timeline->range.first_ns : timeline->range.last_ns;
    else if (action == ACTION_LEFT || action == ACTION_RIGHT || action == ACTION_EARLIER ||
             action == ACTION_LATER)
        move_once(view, back);
    else if (back)
        timeline->cursor_ns -= MIN(far_ns, timeline->cursor_ns);
    else
        timeline->cursor_ns += MIN(far_ns, UINT64_MAX - timeline->cursor_ns);
    view->paused = true;
    view_invalidate(view);
    return NO_REQUEST;
}

/* Down to half a frame, so that no frame hides another however the clock wavers. */
static struct request zoom(struct view *view, enum action action)
{
    const struct survey *survey = &view->timeline.survey;
    const struct survey_bin *bin = &survey->bins[timeline_cursor_bin(view)];
    struct timeline *timeline = timeline_of(view);
    const uint64_t step_ns = survey->step_ns;

    if (action == ACTION_MORE && step_ns <= frame_length(view) / 2)
        return view_message(view, "These are single frames");
    if (action == ACTION_MORE && bin->has_frames)
        timeline->cursor_ns = bin->peak.moment_ns;
    timeline->zoom_ns =
        action == ACTION_MORE ? round_length_below(step_ns / 4 * 3) : round_length_above(step_ns);
    if (timeline->zoom_ns >= fitting_step(view))
        timeline->zoom_ns = 0;
    timeline->first_ns = UINT64_MAX; /* the cursor goes to the middle */
    view_invalidate(view);
    return NO_REQUEST;
}

static struct request change_column(struct view *view, enum action action)
{
    const struct derived *derived = &view->derived;
    const size_t place = scroller_neighbour(derived->selected_column, derived->column_count,
                                            action == ACTION_UP ? ACTION_LEFT : ACTION_RIGHT);

    view_select(view, column_name(view->frame->schema, derived->columns[place]));
    return NO_REQUEST;
}

static struct request go_there(struct view *view, UNUSED enum action action)
{
    const struct survey_bin bin = view->timeline.bins[timeline_cursor_bin(view)];

    if (!bin.has_frames)
        return view_message(view, view->timeline.open ? "That part has not been read yet"
                                                      : "There are no frames at the cursor");
    view_zoom_out(view);
    return view_seek(view, bin.peak.moment_ns);
}

static struct request click(struct view *view, UNUSED enum target target, size_t place)
{
    const size_t bin = place / (size_t)timeline_of(view)->height;

    if (bin == timeline_cursor_bin(view))
        return go_there(view, ACTION_ZOOM);
    view->paused = true;
    put_cursor(view, MIN(bin, view->timeline.survey.count - 1));
    return NO_REQUEST;
}

static void scroll(struct view *view, UNUSED enum target under_mouse, ptrdiff_t rows)
{
    zoom(view, rows < 0 ? ACTION_MORE : ACTION_LESS);
}

const struct page timeline_page = {
    .state_size = sizeof(struct timeline),
    .hints = hints,
    .leave = leave,
    .prepare = prepare,
    .draw = draw,
    .keys = {[ACTION_LEFT] = move,
             [ACTION_RIGHT] = move,
             [ACTION_EARLIER... ACTION_MUCH_LATER] = move,
             [ACTION_PAGE_UP... ACTION_LAST] = move,
             [ACTION_UP] = change_column,
             [ACTION_DOWN] = change_column,
             [ACTION_MORE] = zoom,
             [ACTION_LESS] = zoom,
             [ACTION_ZOOM] = go_there},
    .global_keys = {[ACTION_TIMELINE] = open_timeline},
    .click = click,
    .scroll = scroll,
};
