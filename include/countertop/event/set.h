/* Sets: named lists of events and metrics, from share/sets/ and the user's own directory. */
#pragma once

#include <stdbool.h>

struct set_entry {
    const char *name;
    const char *description;
};

/* Visits each set in the order of names. The texts last for the call. */
typedef bool set_visitor(const struct set_entry *entry, void *context);
bool set_each(set_visitor *visit, void *context);

/* A name that has a slash or ends in .ini is a path. */
bool set_is_path(const char *name);
