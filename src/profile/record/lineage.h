/* The processes that carry a recording's events, having been given them or inherited them. One that
 * was given them again would have each sample twice. */
#pragma once

#include "countertop/base/hashmap.h"
#include "countertop/kernel/procfs.h"

/* `lineage` is a set of their ids. What returns bool is false when memory runs out. */
bool lineage_add(struct hashmap *lineage, const task_list *tasks);
/* Adds the children that the records from `start` on tell of. */
bool lineage_follow(struct hashmap *lineage, const struct buffer *records, size_t start);

/* Leaves in `tasks` those that carry no events, and forgets the processes that have gone. */
void lineage_keep_strangers(struct hashmap *lineage, task_list *tasks);
