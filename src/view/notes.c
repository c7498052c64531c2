/* The notes above the page. Each is shown until it is dismissed, and then only counted in the
 * header. */
#include <ctype.h>

#include "view/draw.h"
#include "view/widgets/pictures.h"

enum {
    MAX_NOTE_LINES = 6,
    MAX_DISMISSED = 4096, /* then all are forgotten */
};

/* A notice is news, so it comes first. */
static const char *any_note_at(const struct view *view, size_t index)
{
    if (view->notice.length && !index--)
        return view->notice.data;
    return view->frame && index < view->frame->note_count ? view->frame->notes[index] : NULL;
}

/* A note whose figures change is still the same note. */
static uint64_t key_of(const char *text)
{
    uint64_t key = 1;

    for (; *text; text++)
        key = isdigit((unsigned char)*text) ? key : key * 131 + (unsigned char)*text;
    return key;
}

static const char *note_at(const struct view *view, size_t index)
{
    const char *text;

    for (size_t i = 0; (text = any_note_at(view, i)); i++)
        if (!hashmap_get(&view->dismissed, &(uint64_t){key_of(text)}) && !index--)
            break;
    return text;
}

uint64_t view_shown_notes(const struct view *view)
{
    uint64_t all = 0;

    for (size_t i = 0; i < MAX_NOTE_LINES && note_at(view, i); i++)
        all += key_of(note_at(view, i));
    return all;
}

/* Without memory, a note stays. */
void view_dismiss_notes(struct view *view)
{
    if (view->dismissed.count > MAX_DISMISSED)
        hashmap_clear(&view->dismissed);
    for (size_t i = 0; any_note_at(view, i); i++)
        hashmap_put(&view->dismissed, &(uint64_t){key_of(any_note_at(view, i))}, NULL);
}

void notes_renew_notice(struct view *view)
{
    hashmap_remove(&view->dismissed, &(uint64_t){key_of(buffer_text(&view->notice))});
}

struct readout notes_mark(const struct view *view)
{
    const size_t count = view->frame->note_count + (view->notice.length > 0);

    if (!count || note_at(view, 0))
        return (struct readout){0};
    return readout_printf(STYLE_WARNING, "i: %zu note%s", count, count == 1 ? "" : "s");
}

int notes_height(const struct view *view, const struct grid *grid)
{
    int lines = 0;

    for (size_t i = 0; note_at(view, i) && lines < MAX_NOTE_LINES; i++)
        lines += paragraph_height(grid, note_at(view, i), MAX_NOTE_LINES - lines);
    return lines;
}

/* The last line of the notes names the key that shows what did not fit. */
static void draw_last_note(struct grid *grid, int y, const char *text, bool more_follow)
{
    static const char hint[] = "  i more";
    const bool hinted =
        grid->width >= 60 && (more_follow || text_cells(grid->glyphs, text) > grid->width);
    struct pen pen = grid_pen(grid, y);
    struct pen note = pen_take(&pen, grid->width - (hinted ? (int)strlen(hint) : 0));

    pen_text(&note, STYLE_WARNING, text);
    pen_text(&pen, STYLE_ACCENT, hint);
}

void draw_notes(struct view *view, struct grid *grid, struct band band)
{
    const char *text = note_at(view, 0);
    size_t index = 0;

    for (int line = 0; text && line < band.height; line++) {
        struct pen pen = grid_pen(grid, band.y + line);
        const size_t length = text_line_length(grid->glyphs, text, strlen(text), grid->width);

        if (line + 1 == band.height) {
            draw_last_note(grid, pen.y, text, note_at(view, index + 1));
            return;
        }
        pen_bytes(&pen, STYLE_WARNING, text, length);
        text += length + strspn(text + length, " ");
        if (!*text)
            text = note_at(view, ++index);
    }
}
