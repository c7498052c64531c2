/* Finds the file that a probe names, and keeps it open. The kernel is given a path to our
 * descriptor, which holds when the file is replaced or its container ends. A zeroed set is empty.
 */
#pragma once

#include <sys/stat.h>

#include "countertop/kernel/scope.h"

struct probe_file {
    int fd;
    int root; /* of the file system where it was found, for its debug file */
    struct stat status;
};

struct probe_files {
    struct scope scope; /* borrows what it points to */
    VECTOR(struct probe_file) open;
};

/* `name` is a path, or the name of a library or a program. One file always gives the same
 * descriptor. Fails with errnum ENOENT if there is none. */
bool probe_files_find(struct probe_files *files, const char *name, struct probe_file *out,
                      struct error *err);
void probe_files_free(struct probe_files *files);

/* A descriptor for a regular file that is ELF, or -1 with errno set. Symbolic links stay within
 * `root`, unless that is AT_FDCWD. */
int probe_open_elf(int root, const char *path);
