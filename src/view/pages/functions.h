/* How other pages lead to the page of functions. */
#pragma once

#include "view/state.h"

/* For the selected counter and this row, within the zooms. There must be room for another level. */
struct request open_functions(struct view *view, const struct listing_key *key,
                              const struct listing_entry *entry);
