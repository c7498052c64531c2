/* Tells a machine's kinds of core apart: Intel's P and E, Arm's big and little. */
#pragma once

#include <stdbool.h>

#include "countertop/base/arena.h"
#include "countertop/base/topology.h"

/* Sets each CPU's type, unless all are alike. False when memory runs out. */
bool core_types_assign(struct arena *arena, struct topology *topology);
