/* Shortens command lines and paths so that what tells one from its neighbours stays. A text is cut
 * into pieces after each space, / and =, and those that fewest others have are kept first. */
#pragma once

#include "countertop/base/hashmap.h"
#include "countertop/view/grid.h"

/* The texts that are in sight together. */
struct likeness {
    bool paths;            /* else command lines, whose start says more than their end */
    const char *sought;    /* a text that stays before all else; or NULL */
    struct hashmap firsts; /* each family's first text, which is not cut up until another comes */
    struct hashmap pieces;
};

struct likeness likeness_new(bool paths, const char *sought);
void likeness_free(struct likeness *likeness);

/* Only texts of one `family` are compared. The text must outlive the likeness. Without memory, less
 * is known of them. */
void likeness_add(struct likeness *likeness, const char *family, const char *text);
void likeness_draw(const struct likeness *likeness, struct pen *pen, enum style style,
                   const char *family, const char *text);
