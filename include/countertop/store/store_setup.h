/* Where a store lies, and its limits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/rights.h"

#define SERVICE_STORE "/var/lib/countertop"

struct store_setup {
    const char *path; /* borrowed */
    uint64_t max_bytes;
    uint64_t max_age_ns; /* counted back from the newest frame */
    gid_t readers;       /* a group that may read it, or NO_GROUP */
    bool skip_earlier;   /* the frames begin in the past: leave out those that it has */
};
