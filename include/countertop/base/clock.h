/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>

#define NS_PER_US     UINT64_C(1000)
#define NS_PER_MS     UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

uint64_t clock_monotonic_ns(void);
/* Since the epoch. */
uint64_t clock_wall_ns(void);
