/* What a counter or a metric is called. It answers to its name, its heading and perf's aliases. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/frame/schema.h"

/* From the worst to the best. */
enum name_match {
    MATCH_NONE,
    MATCH_ALIAS,
    MATCH_TITLE,
    MATCH_OTHER_CASE,
    MATCH_EXACT,
};

/* Set `wanted` in a zeroed one, and offer it each candidate. */
struct name_search {
    const char *wanted;
    enum name_match best;
};

/* True if this one matches better than all before it. `title` may be NULL. */
bool name_search_offer(struct name_search *search, const char *name, const char *title);

/* A repeat is told apart by a number, as in cs#2. Set `label` in a zeroed one, and show it each
 * name that is in use. */
struct repeat {
    struct event_label *label;
    bool taken;
    uint64_t highest;
};

void repeat_see(struct repeat *repeat, const char *name_in_use);
/* Renames the label if its name is taken. Check `arena->failed`. */
void repeat_number(const struct repeat *repeat, struct arena *arena);
