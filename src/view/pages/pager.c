/* The overlay with text to read and scroll through: the help, or the machine's report. */
#include "view/state.h"
#include "view/widgets/pictures.h"

struct pager {
    const char *title;
    struct buffer text;           /* a line that is not indented, after a blank one, is a heading */
    size_t top, page, line_count; /* of wrapped lines, as last drawn */
};

static const struct hint hints[] = {
    {"Esc", "close", PRESS_ESCAPE, 0},
    {"Up Down PgUp PgDn", "scroll", PRESS_PAGE_DOWN, 1},
    {0},
};

static void scroll(struct view *view, UNUSED enum target under_mouse, ptrdiff_t lines)
{
    struct pager *pager = view->states[PAGE_PAGER];
    const size_t last_top = pager->line_count - MIN(pager->page, pager->line_count);

    pager->top = (size_t)MAX((ptrdiff_t)pager->top + lines, 0);
    pager->top = MIN(pager->top, last_top);
}

/* Any key that is no movement closes it. */
static struct request type(struct view *view, uint32_t key)
{
    const struct pager *pager = view->states[PAGE_PAGER];
    const enum action action = action_of_key(key);
    const ptrdiff_t page = (ptrdiff_t)MAX(pager->page, 1);
    const ptrdiff_t all = (ptrdiff_t)pager->line_count;
    const ptrdiff_t steps[ACTION_COUNT] = {
        [ACTION_UP] = -1,          [ACTION_DOWN] = 1,      [ACTION_PAGE_UP] = -page,
        [ACTION_PAGE_DOWN] = page, [ACTION_TOGGLE] = page, [ACTION_FIRST] = -all,
        [ACTION_LAST] = all,
    };

    if (action == ACTION_SAVE_TEXT)
        return (struct request){.kind = REQUEST_SAVE_TEXT};
    if (steps[action])
        scroll(view, TARGET_NONE, steps[action]);
    else
        view_close_overlay(view);
    return NO_REQUEST;
}

/* Where a wrapped line goes on: under the text that follows a label, or under its own start. */
static int hanging_indent(const char *line, size_t length, int width)
{
    const size_t indent = strspn(line, " ");
    const char *gap = memmem(line + indent, length - indent, "  ", 2);
    const size_t after_label = gap ? (size_t)(gap - line) + strspn(gap, " ") : indent;

    return (int)(after_label <= (size_t)width / 3 ? after_label : MIN(indent, (size_t)width / 3));
}

/* Draws the parts of a line that are in the window, and counts them all. */
static void draw_line(struct pager *pager, struct grid *grid, struct band band, enum style style,
                      const char *text, size_t length)
{
    const int hanging = hanging_indent(text, length, grid->width);
    const char *end = text + length;
    int indent = 0;

    do {
        const size_t part =
            text_line_length(grid->glyphs, text, (size_t)(end - text), grid->width - indent);
        const size_t line = pager->line_count++;

        if (line >= pager->top && line < pager->top + pager->page) {
            struct pen pen = grid_pen(grid, band.y + (int)(line - pager->top));

            pen_take(&pen, indent);
            pen_bytes(&pen, style, text, part);
        }
        text += part;
        text += strspn(text, " ");
        indent = hanging;
    } while (text < end);
}

static void draw(struct view *view, struct grid *grid, const struct layout *layout)
{
    struct pager *pager = view->states[PAGE_PAGER];
    const struct band band = layout->parts[PART_LOWER_ROWS];
    bool after_blank = true;

    pager->page = (size_t)band.height;
    scroll(view, TARGET_NONE, 0);
    pager->line_count = 0;
    for (const char *text = buffer_text(&pager->text); *text;) {
        const size_t length = strcspn(text, "\n");
        const bool heading = after_blank && *text != ' ' && text[length] && text[length + 1] == ' ';

        draw_line(pager, grid, band, heading ? STYLE_ACCENT : STYLE_PLAIN, text, length);
        after_blank = !length;
        text += length + (text[length] != '\0');
    }
    picture_title(band_pen(grid, layout->parts[PART_LOWER_TITLE]), pager->title,
                  window_remark(pager->top, pager->page, pager->line_count).text);
}

struct buffer *view_report(struct view *view)
{
    return &((struct pager *)view->states[PAGE_PAGER])->text;
}

static void leave(struct view *view)
{
    buffer_free(view_report(view));
}

static struct request open_pager(struct view *view, enum action action)
{
    struct pager *pager = view->states[PAGE_PAGER];

    view->overlay = PAGE_PAGER;
    pager->top = 0;
    pager->title = action == ACTION_HELP ? "Help" : "Report";
    if (action == ACTION_HELP) {
        write_help(&pager->text);
        return NO_REQUEST;
    }
    view_describe(view, CHARSET_UTF8, &pager->text);
    return (struct request){.kind = view->settings.local ? REQUEST_REPORT : REQUEST_NONE};
}

const struct page pager_overlay = {
    .state_size = sizeof(struct pager),
    .hints = hints,
    .leave = leave,
    .draw = draw,
    .global_keys = {[ACTION_HELP] = open_pager, [ACTION_REPORT] = open_pager},
    .type = type,
    .scroll = scroll,
};
