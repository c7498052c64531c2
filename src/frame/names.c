#include "countertop/frame/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "countertop/base/number.h"
#include "countertop/frame/generic_events.h"

enum {
    MAX_GENERIC_NAME = 64
};

/* Both name one generic event, with the same modifiers and number. */
static bool is_alias(const char *wanted, const char *name)
{
    const size_t wanted_length = strcspn(wanted, ":#");
    const size_t length = strcspn(name, ":#");
    char first[MAX_GENERIC_NAME], second[MAX_GENERIC_NAME];
    struct generic_event a, b;

    if (strcmp(wanted + wanted_length, name + length) != 0 ||
        MAX(wanted_length, length) >= MAX_GENERIC_NAME)
        return false;
    snprintf(first, sizeof first, "%.*s", (int)wanted_length, wanted);
    snprintf(second, sizeof second, "%.*s", (int)length, name);
    return generic_find(first, NULL, &a) && generic_find(second, NULL, &b) && a.type == b.type &&
           a.config == b.config;
}

bool name_search_offer(struct name_search *search, const char *name, const char *title)
{
    enum name_match match = MATCH_NONE;

    if (strcasecmp(search->wanted, name) == 0)
        match = strcmp(search->wanted, name) == 0 ? MATCH_EXACT : MATCH_OTHER_CASE;
    else if (title && *title && strcasecmp(search->wanted, title) == 0)
        match = MATCH_TITLE;
    else if (search->best == MATCH_NONE && is_alias(search->wanted, name))
        match = MATCH_ALIAS;
    if (match <= search->best)
        return false;
    search->best = match;
    return true;
}

/* The length of a name without its number. One that has none is the first. */
static size_t split_number(const char *name, uint64_t *number)
{
    const char *mark = strrchr(name, '#');

    if (mark && number_parse_decimal(mark + 1, number) && *number < UINT32_MAX)
        return (size_t)(mark - name);
    *number = 1;
    return strlen(name);
}

void repeat_see(struct repeat *repeat, const char *name_in_use)
{
    const char *name = repeat->label->name;
    uint64_t number;
    const size_t length = split_number(name, &number);

    if (strncmp(name_in_use, name, length) != 0 || split_number(name_in_use, &number) != length)
        return;
    repeat->taken |= strcmp(name_in_use, name) == 0;
    repeat->highest = MAX(repeat->highest, number);
}

static void renumber(const char **text, uint64_t number, struct arena *arena)
{
    uint64_t old;
    const int length = (int)split_number(*text, &old);

    *text = arena_printf(arena, "%.*s#%" PRIu64, length, *text, number) ?: *text;
}

void repeat_number(const struct repeat *repeat, struct arena *arena)
{
    struct event_label *label = repeat->label;

    if (repeat->taken)
        renumber(&label->name, repeat->highest + 1, arena);
    if (repeat->taken && label->title && *label->title)
        renumber(&label->title, repeat->highest + 1, arena);
}
