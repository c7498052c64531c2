/* The baseline that b takes. A page that has that key shows changes from it in place of values. */
#pragma once

#include "view/state.h"
#include "view/widgets/phrases.h"

key_handler toggle_baseline;

/* NULL if there is none, or the page shows no changes. */
const struct frame *view_baseline(const struct view *view);

/* Each matches a listing of the frame with the baseline's, and orders it by the change. Without a
 * baseline they do nothing. False when memory runs out. */
bool compare_threads(struct view *view, struct listing *listing);
bool compare_cpus(struct view *view, const struct ordering *order, struct pane *pane);

/* The selected row's values now and then, and the change in percent. */
void add_baseline_facts(struct view *view, struct column column, struct phrases *line);
