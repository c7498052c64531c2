#include "countertop/kernel/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "countertop/base/clock.h"
#include "countertop/base/number.h"
#include "countertop/base/rights.h"
#include "countertop/base/text.h"
#include "countertop/kernel/procfs.h"
#include "kernel/pseudo_file.h"

bool cgroup_mount_point(struct buffer *out)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char line[2 * PATH_MAX];
    struct mntent entry;

    buffer_clear(out);
    if (!mounts)
        return false;
    while (!out->length && getmntent_r(mounts, &entry, line, sizeof line))
        if (strcmp(entry.mnt_type, "cgroup2") == 0)
            buffer_puts(out, entry.mnt_dir);
    endmntent(mounts);
    return out->length;
}

/* What follows the mount point in `path`, if it lies there; else NULL. */
static const char *below(const char *path, const char *mount)
{
    const char *rest = text_after(path, mount);

    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

/* Explains that, if `wanted` names a directory in a hierarchy of version 1. */
static bool is_version_1(const char *wanted, struct error *err)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char line[2 * PATH_MAX];
    AUTO(buffer_free) struct buffer path = {0};
    struct mntent entry;
    bool found = false;

    WITH_USER_RIGHTS;
    while (mounts && !found && *wanted && getmntent_r(mounts, &entry, line, sizeof line)) {
        struct stat status;

        buffer_clear(&path);
        buffer_printf(&path, "%s/%s", entry.mnt_dir, below(wanted, entry.mnt_dir) ?: wanted);
        found = strcmp(entry.mnt_type, "cgroup") == 0 && stat(buffer_text(&path), &status) == 0 &&
                S_ISDIR(status.st_mode);
    }
    if (found) {
        error_fail(err, "'%s' is a cgroup of version 1, under %s, and -G takes only version 2",
                   wanted, entry.mnt_dir);
        error_remedy(
            err, "give its processes to -p, or the path that /proc/PID/cgroup has after 0:: to -G");
    }
    if (mounts)
        endmntent(mounts);
    return found;
}

static bool find_below(const char *mount, const char *wanted, struct arena *arena,
                       const char **name, const char **directory, struct error *err)
{
    const char *path = below(wanted, mount) ? wanted : arena_printf(arena, "%s/%s", mount, wanted);
    char real[PATH_MAX];
    struct stat status;

    if (!path)
        return error_no_memory(err);

    const bool found = AS_USER(*wanted && realpath(path, real) && below(real, mount) &&
                               stat(real, &status) == 0 && S_ISDIR(status.st_mode));
    if (!found && is_version_1(wanted, err))
        return false;
    if (!found) {
        error_fail(err, "there is no cgroup '%s'", wanted);
        return error_remedy(err,
                            "name a directory under %s, as /proc/PID/cgroup does after 0::", mount);
    }
    *directory = arena_strdup(arena, real);
    if (!*directory)
        return error_no_memory(err);
    *name = *below(*directory, mount) ? below(*directory, mount) : "/";
    return true;
}

bool cgroup_find(const char *wanted, struct arena *arena, const char **name, const char **directory,
                 struct error *err)
{
    AUTO(buffer_free) struct buffer mount = {0};

    if (cgroup_mount_point(&mount))
        return find_below(mount.data, wanted, arena, name, directory, err);
    if (is_version_1(wanted, err))
        return false;
    error_fail(err, "-G needs the cgroup2 file system, and it is not mounted");
    return error_remedy(err, "mount -t cgroup2 none DIRECTORY");
}

bool cgroup_busy_ns(const char *directory, uint64_t *out)
{
    AUTO(buffer_free) struct buffer text = {0};
    const char *value = procfs_read(&text, "%s/cpu.stat", directory)
                            ? pseudo_file_field(text.data, "usage_usec ")
                            : NULL;
    const bool found = value && number_scan(&value, out);

    if (found)
        *out *= NS_PER_US;
    return found;
}

uint64_t cgroup_id(const char *directory)
{
    struct stat status;

    return stat(directory, &status) == 0 ? status.st_ino : 0;
}

static bool walk(struct buffer *path, cgroup_visitor *visit, void *context)
{
    const size_t length = path->length;

    if (path->failed || !visit(path->data, context))
        return false;

    DIR *directory = opendir(path->data);
    bool going = true;

    if (!directory)
        return !is_shortage(errno);
    for (const struct dirent *entry; going && (entry = readdir(directory));) {
        if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
            strcmp(entry->d_name, "..") == 0)
            continue;
        buffer_printf(path, "/%s", entry->d_name);
        going = walk(path, visit, context);
        buffer_set_length(path, length);
    }
    closedir(directory);
    return going;
}

bool cgroup_walk(const char *directory, cgroup_visitor *visit, void *context)
{
    AUTO(buffer_free) struct buffer path = {0};

    buffer_puts(&path, directory);

    return walk(&path, visit, context);
}
