/* The machine's description: sys/, proc/cpuinfo and proc/service_levels, under COUNTERTOP_ROOT if
 * that is set. Paths are printf formats, without the first slash: "sys/devices/system/cpu/online".
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/buffer.h"
#include "countertop/base/cpuset.h"
#include "countertop/base/macros.h"

#define SYSFS_PMUS "sys/bus/event_source/devices"
#define SYSFS_CPUS "sys/devices/system/cpu"

/* "" for the real machine. */
const char *sysfs_root(void);

/* Replaces `out` with the text up to the first NUL, less trailing white space. On failure errno
 * says why. */
bool sysfs_read(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* Unless `kept` is NULL, the descriptor stays there: -1 at first, and the caller's to close. */
bool sysfs_reread(int *kept, struct buffer *out, const char *format, ...) PRINTF_LIKE(3, 4);
/* Decimal or 0x hex, and may be negative. */
bool sysfs_read_number(int64_t *out, const char *format, ...) PRINTF_LIKE(2, 3);
bool sysfs_read_cpus(struct cpuset *out, const char *format, ...) PRINTF_LIKE(2, 3);
bool sysfs_exists(const char *format, ...) PRINTF_LIKE(1, 2);

struct name_list {
    const char **names;
    size_t count;
};

/* A directory's entries, in version order (box 2 before box 10). Empty if it cannot be read; check
 * `arena->failed`. */
struct name_list sysfs_list(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
