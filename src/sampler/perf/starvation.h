/* Telling hardware groups that open but never run from those that only wait for their turn. */
#pragma once

#include <stdbool.h>

#include "sampler/perf/open_groups.h"

enum starvation {
    STARVATION_NONE,
    STARVATION_POSSIBLE, /* a group has not run yet: look again soon */
    STARVATION_LEARNT,   /* plan again */
};

/* With `peek`, reads the doubtful groups first. */
enum starvation starvation_check(struct open_groups *open, const struct plan *plan, bool peek);

/* After each new plan, groups are looked at often until all have run; from then on, once an
 * interval. */
struct checkups {
    unsigned left;
    uint64_t last_ns;
};

void checkups_restart(struct checkups *checkups);
/* UINT64_MAX for never. */
uint64_t checkups_due(const struct checkups *checkups);
/* Takes the worst result of a round of checks. True if a group is to be split. */
bool checkups_record(struct checkups *checkups, enum starvation worst, uint64_t now_ns);

/* A thread's group is also enabled and not running while the thread is on a CPU that the group was
 * not meant for. After each read, one of these takes that time out of the evidence: the first for a
 * thread whose groups are bound to one CPU, the second for one with groups for several core types.
 */
void starvation_excuse_time(struct open_groups *open, uint64_t elsewhere_ns);
void starvation_excuse_other_types(struct open_groups *open, const struct cpuset *online,
                                   int last_cpu);
