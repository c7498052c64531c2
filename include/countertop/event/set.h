/* Sets: named lists of events and metrics, from share/sets/ and the user's own directory. */
#pragma once

#include <stdbool.h>

#include "countertop/base/error.h"
#include "countertop/event/ini.h"

struct set_entry {
    const char *name;
    const char *description;
};

/* Visits each set in the order of names. The texts last for the call. */
typedef bool set_visitor(const struct set_entry *entry, void *context);
bool set_each(set_visitor *visit, void *context);

/* A name that has a slash or ends in .ini is a path. */
bool set_is_path(const char *name);

/* Reads a set, and those that it includes, into an empty file, and checks its sections and keys.
 * Call ini_free() whatever the result. */
bool set_load(const char *name, struct ini_file *out, struct error *err);

/* Checks the sections and keys of a set's text. */
bool set_check(const struct ini_file *set, struct error *err);

/* The last value that a [set] section gives this key, or "". */
const char *set_property(const struct ini_file *set, const char *key);
