/* Hears of CPUs that come and go, through the kernel's uevents. They can be lost or withheld, so
 * this only hastens a look at the online list. */
#pragma once

#include <stdbool.h>

#include "countertop/base/cpuset.h"

struct hotplug;

/* NULL where there are no uevents. The functions below accept that. */
struct hotplug *hotplug_open(void);
void hotplug_close(struct hotplug *hotplug);

/* For poll(); -1 for NULL. */
int hotplug_fd(const struct hotplug *hotplug);

/* Adds each CPU that went offline or came online since the last call. False if there was none. */
bool hotplug_drain(struct hotplug *hotplug, struct cpuset *changed);
