/* Draws the timeline: its columns, the axis of time, and the frame at the cursor in words. */
#include <time.h>

#include "countertop/base/clock.h"
#include "view/draw.h"
#include "view/pages/timeline.h"
#include "view/widgets/phrases.h"

#define MINUTE (60 * NS_PER_SECOND)
#define HOUR   (60 * MINUTE)
#define DAY    (24 * HOUR)

enum {
    LABEL_SPACING = 10
};

/* clang-format off */
static const uint64_t round_lengths[] = {
    NS_PER_MS / 2, NS_PER_MS, 2 * NS_PER_MS, 5 * NS_PER_MS, 10 * NS_PER_MS, 20 * NS_PER_MS,
    50 * NS_PER_MS, 100 * NS_PER_MS, 200 * NS_PER_MS, 500 * NS_PER_MS,
    NS_PER_SECOND, 2 * NS_PER_SECOND, 5 * NS_PER_SECOND, 10 * NS_PER_SECOND, 30 * NS_PER_SECOND,
    MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE,
    HOUR, 2 * HOUR, 4 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 28 * DAY, 91 * DAY,
};
/* clang-format on */

static const struct basis rates;

uint64_t round_length_above(uint64_t ns)
{
    for (size_t i = 0; i < COUNT_OF(round_lengths); i++)
        if (round_lengths[i] > ns)
            return round_lengths[i];
    return 0;
}

uint64_t round_length_below(uint64_t ns)
{
    for (size_t i = COUNT_OF(round_lengths); i--;)
        if (round_lengths[i] < ns)
            return round_lengths[i];
    return 0;
}

size_t timeline_cursor_bin(const struct view *view)
{
    const struct timeline *timeline = view->states[PAGE_TIMELINE];
    const struct survey *survey = &view->timeline.survey;

    return MIN((size_t)MAX(survey_bin_of(survey, timeline->cursor_ns), 0), survey->count - 1);
}

static void draw_title(struct view *view, struct pen pen)
{
    const struct timeline *timeline = view->states[PAGE_TIMELINE];
    const struct survey *survey = &view->timeline.survey;
    const struct range range = timeline->range;
    const struct readout remark =
        view->timeline.open ? readout_printf(STYLE_PLAIN, "%.0f%% read", 100 * survey->progress)
                            : readout_printf(STYLE_PLAIN, "%s a column, of %s",
                                             readout_duration(survey->step_ns).text,
                                             readout_duration(range.last_ns - range.first_ns).text);

    picture_rule_begin(&pen, STYLE_ACCENT, "Timeline of ");
    pen_text(&pen, STYLE_ACCENT, survey->column);
    pen_text(&pen, STYLE_WARNING, readout_caveat(view->frame->schema, view_column(view)));
    pen_text(&pen, STYLE_ACCENT, ", all");
    picture_rule_end(&pen, remark.text);
}

static void draw_scale(struct view *view, struct value top, struct grid *grid, int y)
{
    picture_scale(grid_pen(grid, y), view->frame->schema, view_column(view), rates, top);
}

static void draw_columns(struct view *view, struct grid *grid, struct band band)
{
    struct timeline *timeline = view->states[PAGE_TIMELINE];
    const struct survey *survey = &view->timeline.survey;
    const struct survey_bin *highest = survey_peak(survey);
    const struct value top = highest ? highest->peak.value : (struct value){0};
    const int half = band.height / 2;

    timeline->height = MAX(band.height, 1);
    if (highest && band.height)
        draw_scale(view, top, grid, band.y);
    if (top.number > 0 && half > 2)
        draw_scale(view, (struct value){top.number * half / band.height, top.quality, false}, grid,
                   band.y + band.height - half);
    for (size_t bin = 0; bin < survey->count; bin++) {
        const int x = GRAPH_AXIS_WIDTH + (int)bin;

        picture_column(grid, band, x, survey->bins[bin].peak.value, top.number,
                       bin == timeline_cursor_bin(view));
        add_column_zone(view, TARGET_ROW, bin * (size_t)band.height, band, x);
    }
}

/* The round local time that falls in a bin; empty if none does. */
static struct readout label_of(const struct view *view, size_t bin, uint64_t tick_ns)
{
    const struct survey *survey = &view->timeline.survey;
    const uint64_t end_ns =
        eras_wall_time(view_eras(view), survey->first_ns + (bin + 1) * survey->step_ns - 1);
    const time_t seconds = (time_t)(end_ns / NS_PER_SECOND);
    struct tm local;

    if (!tick_ns || !localtime_r(&seconds, &local))
        return (struct readout){0};

    const uint64_t local_ns = end_ns + (uint64_t)local.tm_gmtoff * NS_PER_SECOND;
    const uint64_t past_ns = local_ns % tick_ns;
    if (past_ns >= survey->step_ns)
        return (struct readout){0};
    return readout_time(end_ns - past_ns, (local_ns - past_ns) % DAY == 0 ? "%b %d"
                                          : tick_ns >= MINUTE             ? "%R"
                                                                          : "%T");
}

static void draw_axis(const struct view *view, struct pen axis, struct pen labels)
{
    const struct survey *survey = &view->timeline.survey;
    const uint64_t tick_ns =
        round_length_above(MAX(LABEL_SPACING * survey->step_ns, NS_PER_SECOND) - 1);

    pen_take(&axis, GRAPH_AXIS_WIDTH);
    for (size_t bin = 0; bin < survey->count; bin++) {
        const struct readout label = label_of(view, bin, tick_ns);
        const int width = text_cells(axis.grid->glyphs, label.text);
        const int skipped = axis.x - width / 2 - labels.x;
        const bool labelled = width && skipped > 0 && skipped + width <= pen_room(&labels);

        if (labelled) {
            pen_take(&labels, skipped);
            pen_text(&labels, STYLE_PLAIN, label.text);
        }
        if (bin == timeline_cursor_bin(view))
            pen_repeat(&axis, STYLE_WARNING, "^", 1);
        else if (survey->bins[bin].has_gap)
            pen_repeat(&axis, STYLE_ERROR, "!", 1);
        else
            pen_repeat(&axis, STYLE_FAINT, labelled ? "+" : axis.grid->glyphs->rule, 1);
    }
}

/* The column's state in the frame on the screen says nothing of other frames. */
static struct readout value_in_words(struct view *view, const struct survey_bin *bin)
{
    const struct value value = bin->peak.value;

    if (quality_has_value(value.quality))
        return readout_with_unit(view->frame->schema, view_column(view), rates, value);
    return readout_printf(STYLE_FAINT, "%s",
                          bin->has_frames       ? "no value"
                          : view->timeline.open ? "not read yet"
                                                : "no frames");
}

static void draw_words(struct view *view, struct pen pen)
{
    const struct timeline *timeline = view->states[PAGE_TIMELINE];
    const struct survey_bin *bin = &view->timeline.bins[timeline_cursor_bin(view)];
    const uint64_t moment_ns = bin->has_frames ? bin->peak.moment_ns : timeline->cursor_ns;
    const uint64_t step_ns = view->timeline.survey.step_ns;
    const uint64_t time_ns = eras_wall_time(view_eras(view), moment_ns);
    struct phrases line = {.glyphs = pen.grid->glyphs};

    phrases_add(&line, 2, "", readout_time(time_ns, "%a %F"));
    phrases_add(&line, 1, "", readout_time(time_ns, "%T"));
    phrases_add(&line, 0, "", value_in_words(view, bin));
    if (quality_has_value(bin->peak.value.quality) && step_ns > bin->peak.interval_ns &&
        !bin->peak.cut_short)
        phrases_add(&line, 4, "the peak of", readout_duration(step_ns));
    if (bin->peak.cut_short)
        phrases_add(&line, 3, "", (struct readout){"in a short interval", STYLE_FAINT});
    if (bin->has_gap)
        phrases_add(&line, 3, "", (struct readout){"after a gap", STYLE_WARNING});
    phrases_draw(&line, &pen);
}

/* Takes the last line of a band that has more than `keep`. */
static struct pen last_line(struct grid *grid, struct band *band, int keep)
{
    return grid_pen(grid, band->height > keep ? band->y + --band->height : -1);
}

void draw_timeline(struct view *view, struct grid *grid, const struct layout *layout)
{
    struct band band = layout->parts[PART_LOWER_ROWS];
    const struct pen words = last_line(grid, &band, 0);
    const struct pen labels = last_line(grid, &band, 3);
    const struct pen axis = last_line(grid, &band, 1);

    draw_title(view, band_pen(grid, layout->parts[PART_LOWER_TITLE]));
    draw_columns(view, grid, band);
    draw_axis(view, axis, labels);
    draw_words(view, words);
}
