/* When a PMU's groups do not all fit, the kernel goes down their list until one finds no room, and
 * at each tick moves the first to the end. Full groups then leave counters idle that small ones
 * would use: six events on five counters run half of the time as 5 + 1, and 83% of it one by one.
 */
#pragma once

#include "sampler/perf/plan.h"

/* Divides groups where that gives them more time, but keeps each ratio's inputs together. Sets the
 * core PMUs' `coverage`. */
void turns_arrange(planned_group_list *groups, const struct plan_input *input);
