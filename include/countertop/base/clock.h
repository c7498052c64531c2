/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define NS_PER_US     UINT64_C(1000)
#define NS_PER_MS     UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

uint64_t clock_monotonic_ns(void);
/* Since the epoch. */
uint64_t clock_wall_ns(void);
uint64_t clock_since_boot_ns(void);

/* CPU time, of all threads together. The second gives 0 if there is no such process. */
uint64_t clock_own_cpu_ns(void);
uint64_t clock_process_cpu_ns(pid_t pid);
