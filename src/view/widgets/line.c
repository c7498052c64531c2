#include "view/widgets/line.h"

#include <string.h>

#include "countertop/view/keys.h"

static void append(struct typed_line *line, size_t length, uint32_t code)
{
    AUTO(buffer_free) struct buffer bytes = {0};

    utf8_append(&bytes, code);
    text_copy(line->text + length, sizeof line->text - length, buffer_text(&bytes));
}

bool line_edit(struct typed_line *line, uint32_t key)
{
    size_t length = strlen(line->text);

    if (key == PRESS_BACKSPACE) {
        text_copy(line->text, MAX(length, 1), line->text);
    } else if (key == PRESS_CONTROL('W')) {
        while (length && line->text[length - 1] == ' ')
            length--;
        while (length && line->text[length - 1] != ' ')
            length--;
        line->text[length] = '\0';
    } else if (key == PRESS_CONTROL('U')) {
        line->text[0] = '\0';
    } else if (key >= ' ' && key < PRESS_UP) {
        append(line, length, key);
    } else {
        return false;
    }
    return true;
}

void line_draw(const struct typed_line *line, struct pen pen, const char *label, const char *hint)
{
    pen_text(&pen, STYLE_ACCENT, label);

    const int width = text_cells(pen.grid->glyphs, line->text);
    struct pen text = pen_take(&pen, MIN(width, pen_room(&pen) - 1));

    pen_tail(&text, STYLE_STRONG, line->text);
    pen_text(&pen, STYLE_SELECTED, " ");
    if ((int)strlen(hint) + 2 <= pen_room(&pen))
        pen_number(pen, STYLE_FAINT, hint);
}
