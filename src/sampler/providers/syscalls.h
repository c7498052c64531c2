/* System calls are counted for as long as anyone holds them. */
#pragma once

#include "sampler/plan/placement.h"

#define HELD_THROUGHOUT UINT64_MAX

/* Both take effect when the interval ends, and may be repeated. */
bool syscalls_hold(const struct placement *placement, uint64_t holder, struct error *err);
void syscalls_release(const struct placement *placement, uint64_t holder);
