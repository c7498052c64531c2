/* Finds the files that hold symbols. Their paths come from recordings and from other users'
 * processes, so only regular files are opened, and with the user's own rights.
 * Each function returns a descriptor, or -1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "countertop/base/hashmap.h"
#include "countertop/base/macros.h"
#include "profile/symbols/build_id.h"

/* A file as a process mapped it. Of `id` and `inode`, either or both may be unknown. */
struct mapped_file {
    const char *path; /* as that process sees it */
    struct build_id id;
    uint64_t inode;
    pid_t pid;
    uint64_t start;
    uint64_t end;
};

/* The directory under which a file was found: "" or "/proc/PID/root". */
struct file_root {
    char path[32];
};

/* One process of each. Zeroed, it is filled in when first needed; its user frees the map. */
struct containers {
    struct hashmap pid_of_namespace;
};

/* Whether a mapping's name is that of a file, rather than of anonymous memory or of "[vdso]". */
bool locate_is_file(const char *name);

int locate_path(const char *format, ...) PRINTF_LIKE(1, 2);

/* The very file, if it is at its path for us too. */
int locate_in_place(const struct mapped_file *file);
/* The very file, through the process, which may be in a container or have had it deleted. */
int locate_through_process(const struct mapped_file *file, struct file_root *root);
/* A file with the same build id, in perf's cache or in any running container. */
int locate_copy(const struct mapped_file *file, struct containers *containers,
                struct file_root *root);

/* `link` is the name in .gnu_debuglink, or NULL. */
int locate_debug_file(const char *root, const char *path, const char *link,
                      const struct build_id *id);

/* The /tmp/perf-PID.map of a process, as it sees /tmp and its pid. */
int locate_jit_map(pid_t pid);

/* A copy of the running kernel's vDSO. */
int locate_vdso(void);
