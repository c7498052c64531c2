/* The machine's CPUs, from its description in sysfs. */
#pragma once

#include <stdbool.h>

#include "countertop/base/arena.h"
#include "countertop/base/cpuset.h"
#include "countertop/base/error.h"
#include "countertop/base/topology.h"

bool machine_online_cpus(struct cpuset *out, struct error *err);
/* For asking often; `kept` is as for sysfs_reread(). */
bool machine_follow_online_cpus(int *kept, struct cpuset *out, struct error *err);
/* Online or not. */
bool machine_present_cpus(struct cpuset *out, struct error *err);
/* Those that could ever be present. */
bool machine_possible_cpus(struct cpuset *out, struct error *err);

/* The kernel hides where an offline CPU sits, so its place is unknown. */
bool machine_topology(struct arena *arena, struct topology *out, struct error *err);
