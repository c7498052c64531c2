/* What the rest of the layer may see of a collector. */
#pragma once

#include "countertop/profile/collector.h"
#include "profile/record/sampling_plan.h"

const struct sampling_plan *collector_plan(const struct collector *collector);
