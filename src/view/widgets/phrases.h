/* A line of short phrases, of which the least important give way, whole, until the rest fit. */
#pragma once

#include "countertop/view/readout.h"

enum {
    MAX_PHRASES = 16
};

struct phrase {
    const char *lead; /* a word or a key before the text, or "" */
    char text[256];
    enum style style;
    int rank;  /* the highest is the first to go */
    int width; /* 0 once it has gone */
    int x;     /* where it was drawn */
};

struct phrases {
    const struct glyphs *glyphs;
    enum style lead_style;
    size_t count;
    struct phrase items[MAX_PHRASES];
};

/* Each is left out if its text is empty. A name is cut to `max` cells. */
void phrases_add(struct phrases *phrases, int rank, const char *lead, struct readout text);
void phrases_add_name(struct phrases *phrases, int rank, enum style style, const char *name,
                      int max);

void phrases_draw(struct phrases *phrases, struct pen *pen);
