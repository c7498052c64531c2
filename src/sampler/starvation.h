/* Telling hardware groups that open but never run from those that only wait for their turn. */
#pragma once

#include <stdbool.h>

#include "sampler/site.h"

enum starvation {
    STARVATION_NONE,
    STARVATION_POSSIBLE, /* a group has not run yet: look again soon */
    STARVATION_LEARNT,   /* plan again */
};

/* With `peek`, reads the doubtful groups first. */
enum starvation starvation_check(struct site *site, struct rig *rig, const struct plan *plan,
                                 bool peek);

/* A thread's group is also enabled and not running while the thread is on a CPU that the group was
 * not meant for. After each read, one of these takes that time out of the evidence: the first for a
 * site that is bound to one CPU, the second for one with groups for several core types. */
void starvation_excuse_time(struct site *site, uint64_t elsewhere_ns);
void starvation_excuse_other_types(struct site *site, const struct rig *rig, int last_cpu);
