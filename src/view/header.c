/* Above the page: the header and the numbered counters. */
#include "view/baseline.h"
#include "view/draw.h"
#include "view/widgets/phrases.h"

enum {
    NUMBER_KEYS = 9,
    NAME_WIDTH = 24,
    MORE_WIDTH = 9, /* "+999 more" */
    GAP = 2,
};

static struct readout time_status(const struct view *view)
{
    const struct view_settings *settings = &view->settings;
    const uint64_t now = frame_moment(view->frame);
    const uint64_t newest = frame_moment(view_newest_frame(view));

    if (settings->recording) {
        const struct range range = eras_range(settings->eras);
        const uint64_t length = range.last_ns - range.first_ns;
        const uint64_t played = now - MIN(range.first_ns, now);

        return readout_printf(view->paused ? STYLE_ALERT : STYLE_OK, "%s %gx %.0f%%",
                              view->paused ? "PAUSED" : "playing", settings->speed,
                              played >= length ? 100
                                               : MIN(100 * (double)played / (double)length, 99));
    }
    if (view->paused && newest > now)
        return readout_printf(STYLE_ALERT, "PAUSED -%s", readout_duration(newest - now).text);
    return readout_printf(STYLE_ALERT, "%s", view->paused ? "PAUSED" : view->ended ? "ENDED" : "");
}

static struct readout cpu_status(const struct frame *frame)
{
    size_t online = 0;

    for (size_t i = 0; i < frame->cpu_count; i++)
        online += frame->cpus[i].online;
    if (online < frame->cpu_count)
        return readout_printf(STYLE_WARNING, "%zu/%zu CPUs", online, frame->cpu_count);
    return readout_printf(STYLE_PLAIN, "%zu CPU%s", online, online == 1 ? "" : "s");
}

/* Over at least one delay: an interval that a key cut short holds little but that key's cost. */
static struct readout own_cost(const struct view *view)
{
    const struct schema *schema = view->frame->schema;
    const struct frame *frame = view->frame;
    struct value cost = {.quality = QUALITY_EXACT};
    double elapsed = 0;

    for (uint64_t at = view->position; frame && frame->self.known;
         frame = history_at(view->history, --at)) {
        cost.number += (double)frame->self.cpu_ns + (double)frame->self.switch_ns;
        if (frame->self.switch_ns)
            cost.quality = QUALITY_ESTIMATE;
        elapsed += (double)frame->interval_ns;
        if (elapsed >= 0.9 * (double)schema->delay_ns)
            break;
    }
    if (elapsed <= 0)
        return (struct readout){0};
    cost.number *= 100 / elapsed;
    return readout_with_unit(schema, (struct column){.kind = COLUMN_BUSY}, (struct basis){0}, cost);
}

static struct readout basis_status(const struct frame *frame, struct basis basis)
{
    const bool cut_short = !basis.totals && frame->interval_ns < frame->schema->delay_ns / 2;

    return readout_printf(STYLE_STRONG, "%s%s%s%s", basis.raw ? "raw " : "",
                          basis.totals ? "totals" : "rates", cut_short ? " over " : "",
                          cut_short ? readout_duration(frame->interval_ns).text : "");
}

void draw_header(struct view *view, struct pen pen)
{
    const struct frame *frame = view->frame;
    const struct schema *schema = frame->schema;
    const bool whole_machine = strcmp(schema->scope, "system") == 0;
    struct phrases line = {.glyphs = pen.grid->glyphs};

    phrases_add(&line, 8, "", (struct readout){"countertop", STYLE_ACCENT});
    phrases_add_name(&line, 5, STYLE_STRONG, schema->host, 16);
    phrases_add(
        &line, 2, "",
        readout_time(frame->time_ns, view->settings.recording && pen.end >= 100 ? "%F %T" : "%T"));
    phrases_add(&line, 0, "", time_status(view));
    phrases_add(&line, 4, "every",
                readout_duration(schema->delay_ns ? schema->delay_ns : frame->interval_ns));
    phrases_add(&line, 1, "", basis_status(frame, view->settings.basis));
    if (view_baseline(view))
        phrases_add(&line, 0, "",
                    readout_printf(STYLE_ALERT, "change from %s",
                                   readout_time(view->baseline->time_ns, "%T").text));
    phrases_add_name(&line, whole_machine ? 9 : 3, STYLE_PLAIN, schema->scope,
                     MAX(pen.end / 4, 16));
    phrases_add(&line, 7, "", cpu_status(frame));
    phrases_add(&line, 3, "", readout_printf(STYLE_ALERT, "%s", frame->hotplug ? "hotplug" : ""));
    phrases_add(&line, 2, "", notes_mark(view));
    phrases_add(&line, 6, "self", own_cost(view));
    phrases_add_name(&line, view->settings.recording ? 9 : 6, STYLE_FAINT, view->settings.label,
                     MAX(pen.end / 3, 16));
    phrases_draw(&line, &pen);
}

struct legend_item {
    const char *name;
    struct readout number, condition;
    const char *mark;
    int name_width, width;
};

static struct legend_item legend_item(struct view *view, const struct glyphs *glyphs, size_t index)
{
    const struct counter_item *counter = &view->derived.numbered.items[index];
    const struct counter_status status =
        counter_status(view->frame, counter, view->settings.basis.totals);
    struct legend_item item = {
        .name = counter->name,
        .condition = counter_condition(&status),
    };

    if (status.enabled && !status.disabled && status.coverage >= 1)
        item.condition = (struct readout){0};
    item.mark = status.user_only       ? (*item.condition.text ? ":u " : ":u")
                : *item.condition.text ? " "
                                       : "";
    if (!counter->family && text_cells(glyphs, item.name) > NAME_WIDTH)
        item.name = column_title(view->frame->schema, counter->column);
    if (index < NUMBER_KEYS)
        item.number = readout_printf(STYLE_ACCENT, "%zu ", index + 1);
    item.name_width = MIN(text_cells(glyphs, item.name), NAME_WIDTH);
    item.width = item.name_width +
                 (int)(strlen(item.number.text) + strlen(item.mark) + strlen(item.condition.text));
    return item;
}

int legend_height(struct view *view, struct grid *grid)
{
    int width = -GAP;

    for (size_t i = 0; i < view->derived.numbered.count && width <= grid->width; i++)
        width += GAP + legend_item(view, grid->glyphs, i).width;
    return (width > 0) + (width > grid->width);
}

static void draw_legend_item(const struct legend_item *item, struct pen pen)
{
    pen_text(&pen, item->number.style, item->number.text);

    struct pen name = pen_take(&pen, item->name_width);
    pen_text(&name, item->condition.style == STYLE_FAINT ? STYLE_FAINT : STYLE_PLAIN, item->name);
    pen_text(&pen, STYLE_WARNING, item->mark);
    pen_text(&pen, item->condition.style, item->condition.text);
}

void draw_legend(struct view *view, struct grid *grid, struct band band)
{
    const size_t count = view->derived.numbered.count;
    size_t next = 0;

    for (int line = 0; line < band.height; line++) {
        struct pen pen = grid_pen(grid, band.y + line);
        const bool last_line = line + 1 == band.height;

        for (; next < count; next++) {
            const struct legend_item item = legend_item(view, grid->glyphs, next);

            if (item.width + (last_line && next + 1 < count ? GAP + MORE_WIDTH : 0) >
                pen_room(&pen))
                break;

            const struct pen span = pen_take(&pen, item.width);
            draw_legend_item(&item, span);
            if (next < NUMBER_KEYS)
                add_zone(view, TARGET_KEY, '1' + next, span);
            pen_take(&pen, GAP);
        }
        if (last_line && next < count && pen_room(&pen) >= MORE_WIDTH)
            pen_text(&pen, STYLE_FAINT,
                     readout_printf(STYLE_FAINT, "+%zu more", count - next).text);
    }
}
