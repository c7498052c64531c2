/* How other pages lead to the page of functions. */
#pragma once

#include "view/state.h"

/* For the selected counter and this row, within the zooms. There must be room for another level. */
struct request open_functions(struct view *view, const struct listing_key *key,
                              const struct listing_entry *entry);

/* The same for an event of the caller's choice, or NULL for time. `pid` is that of a thread. */
struct request sample_functions(struct view *view, const struct listing_key *key, int32_t pid,
                                const char *event);
