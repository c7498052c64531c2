/* The start of writing a log: frames in JSON, appended one line at a time. */
#pragma once

#include "countertop/base/error.h"

/* A descriptor, or -1. Refuses a log that another run is writing. If an earlier run was cut off in
 * the middle of a line, that line is ended, so that only it is lost. */
int log_open_for_append(const char *path, struct error *err);
