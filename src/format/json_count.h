/* What a count in JSON leaves unsaid, on which the writer and the reader must agree. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/count.h"

static inline enum quality implied_quality(const struct count *count, bool has_delta)
{
    if (!has_delta)
        return count->enabled_ns ? QUALITY_UNKNOWN : QUALITY_ABSENT;
    return count->running_ns < count->enabled_ns ? QUALITY_ESTIMATE : QUALITY_EXACT;
}

static inline enum quality implied_total_quality(const struct count *count, bool has_total)
{
    if (!has_total)
        return QUALITY_ABSENT;
    return count->quality == QUALITY_ESTIMATE ? QUALITY_ESTIMATE : QUALITY_EXACT;
}
