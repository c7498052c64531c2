/* Shows a source: on the screen, or as batch output. */
#pragma once

#include "app/sources/source.h"
#include "countertop/options/options.h"

/* No batch option is given, and stdout is a terminal that is not dumb. */
bool screen_wanted(const struct options *options);

/* Refuses options that make no sense, before anything is counted or started. */
bool present_check(const struct options *options, struct error *err);

/* Runs until the source ends or the user quits, closes it, and returns the exit status. */
int present(struct source *source, const struct options *options);
