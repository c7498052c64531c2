/* Control groups, version 2. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/buffer.h"
#include "countertop/base/error.h"

/* Replaces `out` with the directory where the hierarchy is mounted. */
bool cgroup_mount_point(struct buffer *out);

/* `wanted` is a path in the hierarchy, or a directory of its file system. */
bool cgroup_find(const char *wanted, struct arena *arena, const char **name, const char **directory,
                 struct error *err);

/* The number by which the kernel knows the cgroup; 0 if it cannot be read. */
uint64_t cgroup_id(const char *directory);

/* The time on a CPU of all that has ever run in it or below it. */
bool cgroup_busy_ns(const char *directory, uint64_t *out);

/* Calls `visit` with `directory` and each one below it, until it returns false. */
typedef bool cgroup_visitor(const char *directory, void *context);
bool cgroup_walk(const char *directory, cgroup_visitor *visit, void *context);
