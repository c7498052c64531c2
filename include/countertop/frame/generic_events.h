/* The events that are named alike on every machine: perf's hardware, cache and software events, and
 * the scheduler's figures. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/frame/figure.h"

enum {
    GENERIC_FIGURE = INT32_MAX /* a type that perf lacks; the config is an `enum figure_kind` */
};

struct generic_event {
    const char *name;
    const char *alias; /* may be empty */
    const char *title;
    uint32_t type;
    uint64_t config;
    const char *description;
};

/* By name or alias, in any case. Texts that must be composed go into `arena`; check its `failed`.
 * With no arena, only `type` and `config` are sure to be set. */
bool generic_find(const char *name, struct arena *arena, struct generic_event *out);

/* All of them, under their usual names, in `arena`. */
const struct generic_event *generic_list(struct arena *arena, size_t *count);
