/* INI files, as sets and the configuration use them. Lines may be of any length and may be
 * indented. A comment starts with ; or # at the start of a line, or with " ;" or " # " within one.
 * A value in quotes is taken as it stands. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/base/arena.h"
#include "countertop/base/error.h"
#include "countertop/base/vector.h"

/* "KEY = VALUE", or "KEY NAME = VALUE". */
struct ini_entry {
    const char *key;
    const char *name; /* may be empty */
    const char *value;
    unsigned line;
};

/* "[KIND]", or "[KIND NAME]". What stands before the first heading has an empty kind. */
struct ini_section {
    const char *kind;
    const char *name;
    const char *path;
    unsigned line;
    VECTOR(struct ini_entry) entries;
};

/* A zeroed file is empty. */
struct ini_file {
    struct arena arena;
    VECTOR(struct ini_section) sections;
};

/* Both append to `file`, which the caller frees whatever the result. An error is one of usage, and
 * names the path and the line. */
bool ini_add_text(struct ini_file *file, const char *path, const char *text, size_t length,
                  struct error *err);
bool ini_add_file(struct ini_file *file, const char *path, struct error *err);

void ini_free(struct ini_file *file);

/* Compares keys or kinds: letter case does not matter, and _ is the same as -. */
bool ini_is(const char *written, const char *word);

/* The last entry with this key, or NULL. */
const struct ini_entry *ini_find(const struct ini_section *section, const char *key);
/* Its value, or "". */
const char *ini_value(const struct ini_section *section, const char *key);

/* Puts "PATH:LINE: " before the cause, and returns false. */
bool ini_blame(const struct ini_section *section, unsigned line, struct error *err);

/* `name` in the user's configuration directory. NULL if there is no home, or no memory. */
const char *ini_user_path(struct arena *arena, const char *name);

/* Yes, true, on or 1, or the opposite, in any case. */
bool ini_parse_truth(const char *text, bool *out);
