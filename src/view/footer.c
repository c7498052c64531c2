/* The last line: a prompt, a message, or the keys that matter most just now. */
#include "view/draw.h"
#include "view/widgets/phrases.h"

struct hint {
    const char *label;
    const char *text;
    uint32_t key; /* what a click on it presses */
    int rank;
};

static const struct hint for_tables[] = {
    {"?", "help", '?', 0},
    {"1-9", "toggle", 0, 3},
    {"<>", "sort", '>', 2},
    {"r", "reset", 'r', 8},
    {"t", "totals", 't', 9},
    {"a", "add", 'a', 6},
    {"/", "filter", '/', 7},
    {"g", "group", 'g', 5},
    {"c", "CPUs", 'c', 11},
    {"Tab", "pane", PRESS_TAB, 12},
    {"Enter", "zoom", PRESS_ENTER, 4},
    {"Z", "pause", 'Z', 10},
    {"s", "save", 's', 4},
    {"q", "quit", 'q', 1},
    {0},
};

/* For counting that goes on elsewhere, or has ended. */
static const struct hint for_watching[] = {
    {"?", "help", '?', 0},         {"<>", "sort", '>', 2},
    {"t", "totals", 't', 3},       {"/", "filter", '/', 6},
    {"g", "group", 'g', 5},        {"c", "CPUs", 'c', 8},
    {"Tab", "pane", PRESS_TAB, 9}, {"Enter", "zoom", PRESS_ENTER, 4},
    {"Z", "pause", 'Z', 7},        {"s", "save", 's', 4},
    {"q", "quit", 'q', 1},         {0},
};

static const struct hint for_zoom[] = {
    {"?", "help", '?', 1},
    {"Esc", "back", PRESS_ESCAPE, 0},
    {"<>", "sort", '>', 3},
    {"t", "totals", 't', 7},
    {"/", "filter", '/', 6},
    {"g", "group", 'g', 5},
    {"Enter", "zoom", PRESS_ENTER, 4},
    {"s", "save", 's', 8},
    {"q", "quit", 'q', 2},
    {0},
};

static const struct hint for_counters[] = {
    {"?", "help", '?', 0},
    {"Space", "toggle", ' ', 2},
    {"r", "reset", 'r', 5},
    {"<>", "sort", '>', 8},
    {"z", "zeros", 'z', 4},
    {"/", "filter", '/', 7},
    {"Enter", "zoom", PRESS_ENTER, 3},
    {"v", "columns", 'v', 6},
    {"s", "save", 's', 9},
    {"q", "quit", 'q', 1},
    {0},
};

static const struct hint for_pause[] = {
    {"?", "help", '?', 1},
    {"Z", "resume", 'Z', 0},
    {"[ ]", "step", '[', 3},
    {"{ }", "ten", '{', 5},
    {"p", "peak", 'p', 6},
    {"j", "jump", 'j', 7},
    {"Enter", "zoom", PRESS_ENTER, 8},
    {"s", "save", 's', 4},
    {"q", "quit", 'q', 2},
    {0},
};

static const struct hint for_replay[] = {
    {"?", "help", '?', 1},
    {"Z", "play/pause", 'Z', 0},
    {"[ ]", "step", ']', 3},
    {"{ }", "ten", '}', 7},
    {"+ -", "speed", '+', 5},
    {"j", "jump", 'j', 4},
    {"p", "peak", 'p', 8},
    {"Enter", "zoom", PRESS_ENTER, 9},
    {"s", "save", 's', 6},
    {"q", "quit", 'q', 2},
    {0},
};

static const struct hint for_functions[] = {
    {"?", "help", '?', 1},
    {"Esc", "back", PRESS_ESCAPE, 0},
    {"Up Down", "callers", PRESS_DOWN, 3},
    {"s", "save", 's', 4},
    {"q", "quit", 'q', 2},
    {0},
};

static const struct hint for_pager[] = {
    {"Esc", "close", PRESS_ESCAPE, 0},
    {"Up Down PgUp PgDn", "scroll", PRESS_PAGE_DOWN, 1},
    {0},
};

static const struct hint for_picker[] = {
    {"Enter", "choose", PRESS_ENTER, 0},
    {"Up Down", "select", PRESS_DOWN, 3},
    {"Tab", "complete", PRESS_TAB, 2},
    {"Esc", "cancel", PRESS_ESCAPE, 1},
    {0},
};

static const struct hint *hints_of(struct view *view)
{
    if (view->overlay)
        return view->overlay == OVERLAY_PAGER ? for_pager : for_picker;
    if (view_level(view)->page == PAGE_FUNCTIONS)
        return for_functions;
    if (view->depth)
        return for_zoom;
    if (view->settings.recording || view->paused)
        return view->settings.recording ? for_replay : for_pause;
    if (view_level(view)->page == PAGE_COUNTERS)
        return for_counters;
    return view->settings.local && !view->ended ? for_tables : for_watching;
}

static void draw_hints(struct view *view, struct pen pen)
{
    const struct hint *hints = hints_of(view);
    struct phrases line = {.glyphs = pen.grid->glyphs, .lead_style = STYLE_ACCENT};

    for (const struct hint *hint = hints; hint->label; hint++)
        phrases_add(&line, hint->rank, hint->label, readout_printf(STYLE_PLAIN, "%s", hint->text));
    phrases_draw(&line, &pen);
    for (size_t i = 0; i < line.count; i++) {
        const struct phrase *drawn = &line.items[i];

        add_zone(view, TARGET_KEY, hints[i].key,
                 (struct pen){pen.grid, pen.y, drawn->x, drawn->x + drawn->width});
    }
}

static void draw_prompt(struct pen pen, const char *label, const struct typed_line *line,
                        const char *hint)
{
    pen_text(&pen, STYLE_ACCENT, label);
    line_draw(line, &pen);
    if ((int)strlen(hint) + 2 <= pen_room(&pen))
        pen_number(pen, STYLE_FAINT, hint);
}

void draw_footer(struct view *view, struct grid *grid, struct band band)
{
    const struct pen pen = band_pen(grid, band);

    if (view->overlay == OVERLAY_FILTER)
        draw_prompt(pen, "Filter: ", &view->filter, "Enter keeps it, Esc clears it");
    else if (view->overlay == OVERLAY_JUMP)
        draw_prompt(pen, "Jump to: ", &view->prompt, "14:02:11, -30s, +5m, start or end");
    else if (view->message.length)
        paragraph_draw(grid, band, view->message_is_error ? STYLE_ERROR : STYLE_STRONG,
                       view->message.data);
    else
        draw_hints(view, pen);
}
