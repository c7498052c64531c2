#include "view/pager.h"

#include <string.h>

void pager_scroll(struct pager *pager, ptrdiff_t lines)
{
    const size_t last_top = pager->line_count - MIN(pager->page, pager->line_count);

    pager->top = (size_t)MAX((ptrdiff_t)pager->top + lines, 0);
    pager->top = MIN(pager->top, last_top);
}

bool pager_move(struct pager *pager, enum action action)
{
    const ptrdiff_t page = (ptrdiff_t)MAX(pager->page, 1);
    const ptrdiff_t all = (ptrdiff_t)pager->line_count;
    const ptrdiff_t steps[ACTION_COUNT] = {
        [ACTION_UP] = -1,          [ACTION_DOWN] = 1,      [ACTION_PAGE_UP] = -page,
        [ACTION_PAGE_DOWN] = page, [ACTION_TOGGLE] = page, [ACTION_FIRST] = -all,
        [ACTION_LAST] = all,
    };

    pager_scroll(pager, steps[action]);
    return steps[action] != 0;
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

void pager_draw(struct pager *pager, struct grid *grid, struct band band)
{
    bool after_blank = true;

    pager->page = (size_t)band.height;
    pager_scroll(pager, 0);
    pager->line_count = 0;
    for (const char *text = buffer_text(&pager->text); *text;) {
        const size_t length = strcspn(text, "\n");
        const bool heading = after_blank && *text != ' ' && text[length] && text[length + 1] == ' ';

        draw_line(pager, grid, band, heading ? STYLE_ACCENT : STYLE_PLAIN, text, length);
        after_blank = !length;
        text += length + (text[length] != '\0');
    }
}

static const char *next_line(const struct grid *grid, const char *text)
{
    return text + text_line_length(grid->glyphs, text, strlen(text), grid->width);
}

int paragraph_height(const struct grid *grid, const char *text, int most)
{
    int lines = 0;

    for (; *text && lines < most; lines++) {
        text = next_line(grid, text);
        text += strspn(text, " ");
    }
    return lines;
}

int paragraph_draw(struct grid *grid, struct band band, enum style style, const char *text)
{
    int lines = 0;

    for (; *text && lines < band.height; lines++) {
        struct pen pen = grid_pen(grid, band.y + lines);
        const char *end = lines + 1 < band.height ? next_line(grid, text) : text + strlen(text);

        pen_bytes(&pen, style, text, (size_t)(end - text));
        text = end + strspn(end, " ");
    }
    return lines;
}
