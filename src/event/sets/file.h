/* A set's text. */
#pragma once

#include "countertop/event/ini.h"

/* Reads a set, and those that it includes, into an empty file, and checks its sections and keys.
 * Call ini_free() whatever the result. */
bool set_load(const char *name, struct ini_file *out, struct error *err);
bool set_check(const struct ini_file *set, struct error *err);

/* The last value that a [set] section gives this key, or "". */
const char *set_property(const struct ini_file *set, const char *key);
