/* Signals as a descriptor, so that a main loop takes them when it is ready to. */
#pragma once

#include "countertop/base/error.h"

/* Blocks SIGINT, SIGTERM, SIGHUP, SIGQUIT and `extra`, which ends in 0 and may be NULL, and returns
 * a non-blocking signalfd for them, or -1. */
int signals_open(const int *extra, struct error *err);
/* Whether one of those four has come and has not been read. */
bool signals_stop_is_pending(void);
