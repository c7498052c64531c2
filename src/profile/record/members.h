/* A probe cannot follow threads to their children, so for such a scope it is opened on whole CPUs.
 * This tells which of its samples are the scope's, from the records of the scope's own tracker. */
#pragma once

#include <linux/perf_event.h>

#include "countertop/base/hashmap.h"
#include "countertop/kernel/scope.h"

/* Makes a set of thread ids, once the tracker runs. A command becomes a member at its exec. Both
 * are false when memory runs out. */
bool members_begin(struct hashmap *members, const struct scope *scope);
bool members_follow(struct hashmap *members, const struct perf_event_header *record);

bool members_made(const struct hashmap *members, const struct perf_event_header *sample);
