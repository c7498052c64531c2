/* The characters that pictures are drawn with, for terminals of three abilities. */
#pragma once

#include "countertop/base/text.h"

enum {
    EIGHTHS = 8
};

/* Each is one cell wide. */
struct glyphs {
    enum charset charset;
    const char *cut;
    const char *rule;
    const char *times;
    const char *descending, *ascending;
    const char *left, *right;
    const char *rail, *fork, *corner; /* of a tree */
    const char *bar, *bar_tip;        /* a cell of a bar, and less than half of one */
    const char *rise[EIGHTHS + 1];    /* a cell filled from below, by eighths */
};

extern const struct glyphs glyphs_unicode;
extern const struct glyphs glyphs_console; /* what every font of the Linux console has */
extern const struct glyphs glyphs_ascii;
