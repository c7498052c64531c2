/* What a run counts, and how often. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/frame/schema.h"
#include "countertop/kernel/scope.h"

struct sampler_setup {
    const struct scope *scope; /* borrowed until sampler_close() */
    enum engine_kind engine;
    double budget; /* for reading hardware counters at switches, in % of a CPU; 0 for none */
    uint64_t delay_ns;
    uint64_t first_delay_ns; /* shorter, so that a screen has numbers at once; 0 for the usual */
    uint64_t frame_limit;    /* 0 for none */
    bool disabled;
    bool command_lines; /* of the processes that run */
    bool syscalls;      /* count them throughout */
    const char *command_line;
};
