/* The screen as a front end. */
#pragma once

#include "app/sources/source.h"
#include "countertop/options/options.h"

/* Shows a source until it ends or the user quits, reports its own errors and returns the exit
 * status. It leaves the source open, but has read it to its end. */
int screen_run(struct source *source, const struct options *options);
