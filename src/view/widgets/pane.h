/* A listing on the screen, with a selection that follows its row from frame to frame.
 * A zeroed pane is empty, and has no selection. */
#pragma once

#include "countertop/base/buffer.h"
#include "countertop/frame/listing.h"
#include "view/widgets/scroller.h"

/* "CPU 3", "process 812 postgres"... */
void write_key_name(struct buffer *out, const struct listing_key *key);

/* A key that outlives its frame. */
struct held_key {
    struct listing_key key;
    struct buffer name;
};

void held_key_set(struct held_key *held, const struct listing_key *key);
void held_key_free(struct held_key *held);

struct pane {
    /* These two are filled in for each frame, before pane_follow(). */
    struct listing leading; /* rows that come first whatever the order */
    struct listing listing;

    struct scroller scroller;
    bool selected;
    struct held_key selection;
    bool missing; /* the frame lacks the selected row, so a stand-in keeps its place */
};

void pane_free(struct pane *pane);

/* Puts the cursor where the selected row is now. */
void pane_follow(struct pane *pane);

size_t pane_count(const struct pane *pane);

/* Fits the window to `rows` and puts it in order. Returns its end; it starts at `scroller.top`. */
size_t pane_settle(struct pane *pane, int rows);
/* For a place in the window. A stand-in has no row. */
struct listing_entry pane_entry(const struct pane *pane, size_t place);

/* The selected entry; the pane must have one. This disturbs the window. */
struct listing_entry pane_selected(struct pane *pane);

void pane_select(struct pane *pane, size_t place);
void pane_deselect(struct pane *pane);
/* Up from the first row selects none. */
void pane_move(struct pane *pane, enum action action);
void pane_scroll(struct pane *pane, ptrdiff_t rows);
