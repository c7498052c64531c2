/* The options of perf stat that `stat` does not have. */
#pragma once

#include "countertop/base/error.h"

/* True unless it is one of them. `word` is as it was typed; `letter` is 0 for a long option. */
bool perf_option_check(const char *word, int letter, struct error *err);
