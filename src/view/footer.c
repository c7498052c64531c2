/* The last line: a message, or the keys that matter most just now. */
#include "view/draw.h"
#include "view/widgets/phrases.h"

static const struct hint for_pause[] = {
    {"Z", "resume", 'Z', 0},
    {"[ ]", "step", '[', 3},
    {"{ }", "ten", '{', 5},
    {"p", "peak", 'p', 6},
    {"j", "jump", 'j', 7},
    {"L", "timeline", 'L', 9},
    {"Enter", "zoom", PRESS_ENTER, 8},
    {"s", "save", 's', 4},
    {0},
};

static const struct hint for_replay[] = {
    {"Z", "play/pause", 'Z', 0}, {"[ ]", "step", ']', 3},
    {"{ }", "ten", '}', 10},     {"+ -", "speed", '+', 8},
    {"j", "jump", 'j', 4},       {"p", "peak", 'p', 7},
    {"L", "timeline", 'L', 4},   {"Enter", "zoom", PRESS_ENTER, 9},
    {"s", "save", 's', 6},       {0},
};

const struct hint *time_hints(const struct view *view)
{
    return view->settings.recording ? for_replay : view->paused ? for_pause : NULL;
}

static void draw_hints(struct view *view, struct pen pen)
{
    const struct page *page = view_front(view);
    const struct hint *other = page->other_hints ? page->other_hints(view) : NULL;
    const struct hint *hints = other ? other : page->hints;
    struct phrases line = {.glyphs = pen.grid->glyphs, .lead_style = STYLE_ACCENT};
    struct hint all[MAX_PHRASES] = {0};
    size_t count = 0;

    if (!view->overlay)
        all[count++] = (struct hint){"?", "help", '?', 1};
    while (hints->label && count + 1 < MAX_PHRASES)
        all[count++] = *hints++;
    if (!view->overlay)
        all[count++] = (struct hint){"q", "quit", 'q', 2};
    FOR_EACH (hint, all, count)
        phrases_add(&line, hint->rank, hint->label, readout_printf(STYLE_PLAIN, "%s", hint->text));
    phrases_draw(&line, &pen);
    for (size_t i = 0; i < line.count; i++) {
        const struct phrase *drawn = &line.items[i];

        add_zone(view, TARGET_KEY, all[i].key,
                 (struct pen){pen.grid, pen.y, drawn->x, drawn->x + drawn->width});
    }
}

void draw_footer(struct view *view, struct grid *grid, struct band band)
{
    if (view->message.length)
        paragraph_draw(grid, band, view->message_is_error ? STYLE_ERROR : STYLE_STRONG,
                       view->message.data);
    else
        draw_hints(view, band_pen(grid, band));
}
