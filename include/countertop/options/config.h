/* The configuration file: defaults for options. */
#pragma once

#include <stdbool.h>

#include "countertop/options/options.h"

/* Reads --config, or the user's own file if there is one, into what the command line left unset. */
bool config_apply(struct options *options, struct error *err);

/* The line of `options->config` that gave one of the options' lists this item; else 0. */
unsigned config_line_of(const struct options *options, const char *key, const char *value);
