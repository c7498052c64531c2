/* What the tables show of waits: their columns, the bar of a row's time, and what holds it up. */
#pragma once

#include "view/state.h"
#include "view/widgets/phrases.h"

key_handler toggle_waits, show_rivals;

/* The cells that a bar and its function can use, of those that are spare. */
int waits_width(int spare);
void draw_waits_heading(struct pen pen);
void draw_waits(const struct view *view, struct pen pen, const struct listing_entry *entry);

/* Of the selected row of threads. */
void add_holdup_facts(const struct view *view, struct phrases *line);
