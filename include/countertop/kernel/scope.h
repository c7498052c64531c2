/* Whose events to count. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "countertop/base/arena.h"
#include "countertop/base/cpuset.h"
#include "countertop/base/error.h"
#include "countertop/kernel/procfs.h"

enum scope_kind {
    SCOPE_SYSTEM,
    SCOPE_PROCESSES, /* and their descendants */
    SCOPE_THREADS,
    SCOPE_CGROUP,  /* and the cgroups below it */
    SCOPE_COMMAND, /* and its descendants, from its exec on */
};

enum {
    MAX_SCOPE_NAMES = 8,
    MAX_PROCESS_NAME = 15, /* bytes that the kernel keeps */
};

struct scope {
    struct arena arena;
    enum scope_kind kind;
    bool some_cpus; /* only those in `cpus` */
    struct cpuset cpus;
    pid_t *ids; /* processes or threads; for a command, the caller puts its pid in ids[0] */
    size_t id_count;
    const char
        *names[MAX_SCOPE_NAMES]; /* of more processes, whenever they start; cut as in /proc */
    size_t name_count;
    const char *cgroup;           /* as in /proc/PID/cgroup */
    const char *cgroup_directory; /* in the cgroup2 file system */
    char *const *command;
};

/* As the user wrote it; NULL for what was not given. */
struct scope_request {
    const char *cpus;
    const char *pids;
    const char *tids;
    const char *cgroup;
    bool all; /* with a command: count everything while it runs */
    char *const *command;
};

/* Checks that what it names exists. Call scope_free() whatever the result. */
bool scope_resolve(const struct scope_request *request, struct scope *out, struct error *err);
void scope_free(struct scope *scope);

bool scope_has_cpu(const struct scope *scope, int cpu);
bool scope_has_id(const struct scope *scope, pid_t id);
bool scope_has_name(const struct scope *scope, const char *name);
void scope_describe(const struct scope *scope, struct buffer *out);

/* Replaces `out` with the threads that are in the scope now, a process's threads together. Fails
 * only for a shortage, and leaves a part of the list then. */
bool scope_list_tasks(const struct scope *scope, task_list *out, struct error *err);
