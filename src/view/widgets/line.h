/* A line that the user types. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/view/grid.h"

struct typed_line {
    char text[512];
};

/* Takes characters, Backspace, Ctrl-W and Ctrl-U. False for any other key. */
bool line_edit(struct typed_line *line, uint32_t key);

/* A label, the end of the text, a cursor, and a hint at the right if it fits. */
void line_draw(const struct typed_line *line, struct pen pen, const char *label, const char *hint);
