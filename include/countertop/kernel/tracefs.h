/* Tracepoints. Where tracefs is not mounted, a privileged process reads it through a mount that is
 * attached nowhere, so that nobody else sees it and it goes with the descriptor.
 * Paths are relative to its events/ directory. One thread uses a struct tracefs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/kernel/sysfs.h"

struct tracefs {
    int events; /* the directory */
    int mount;  /* our own mount, or -1 if the system has one */
};

/* On failure `err` has the cause and the fix, and errnum EACCES if privilege would help. */
bool tracefs_open(struct tracefs *out, struct error *err);
/* Also after a failed tracefs_open(). */
void tracefs_close(struct tracefs *tracefs);

/* Replaces `out` with a file, such as "header_page" or "sched/sched_switch/format". On failure
 * errno says why. */
bool tracefs_read(const struct tracefs *tracefs, struct buffer *out, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The subsystems if `subsystem` is NULL, or else its tracepoints; sorted. Check `arena->failed`. */
struct name_list tracefs_list(const struct tracefs *tracefs, struct arena *arena,
                              const char *subsystem);

struct tracepoint {
    const char *subsystem;
    const char *name;
};

/* What perf_event_open takes as config. On failure errno says why. */
bool tracefs_id(const struct tracefs *tracefs, struct tracepoint tracepoint, uint64_t *out);
/* The reverse, which may read every tracepoint's id. The texts go into `arena`. */
bool tracefs_find_id(const struct tracefs *tracefs, uint64_t id, struct arena *arena,
                     struct tracepoint *out);
