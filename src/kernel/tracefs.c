#include "countertop/kernel/tracefs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "countertop/base/vector.h"
#include "countertop/kernel/access.h"

#define MOUNT_POINT "/sys/kernel/tracing"

enum {
    MAX_FILE_BYTES = 1 << 20
};

static int open_directory(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* O_PATH keeps debugfs from mounting its tracing directory, for everyone, as we pass. */
static int open_events_under(const char *root, const char *mount_point)
{

    AUTO(file_close)
    int top = open(path_printf("%s%s", root, mount_point).text, O_PATH | O_CLOEXEC);
    if (top < 0)
        return -errno;

    const int events = open_directory(top, "events");
    return events < 0 ? -errno : events;
}

static int mount_detached(void)
{
    AUTO(file_close) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

    if (context < 0)
        return -errno;

    int mount = (int)syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
    if (mount == 0)
        mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

    return mount < 0 ? -errno : mount;
}

static bool explain(int errnum, bool mounted, struct error *err)
{
    if (is_shortage(errnum))
        return error_system(err, errnum, "cannot open tracefs");
    if (access_blame_lockdown(err, "tracepoints")) {
        errnum = ENODEV;
    } else if (errnum == ENODEV) {
        error_fail(err, "this kernel has no tracefs");
        error_remedy(err, "use a kernel built with CONFIG_EVENT_TRACING");
    } else if (mounted) {
        error_fail(err, "this user may not read " MOUNT_POINT);
        error_remedy(err, "run with sudo, or let your group in: "
                          "sudo mount -o remount,mode=750,gid=$(id -g) " MOUNT_POINT);
    } else {
        error_fail(err, "tracefs is not mounted");
        error_remedy(err, "%s: sudo mount -t tracefs tracefs " MOUNT_POINT,
                     errnum == EPERM && geteuid() != 0 ? "run with sudo, or mount it" : "mount it");
    }
    err->errnum = errnum == EPERM ? EACCES : errnum;
    return false;
}

bool tracefs_open(struct tracefs *out, struct error *err)
{
    /* A described machine need not describe tracepoints, whose ids go to the real kernel. */
    const char *root = *sysfs_root() && sysfs_exists("sys/kernel/tracing") ? sysfs_root() : "";
    const int found = open_events_under(root, MOUNT_POINT);

    *out = (struct tracefs){.events = MAX(found, -1), .mount = -1};
    if (found >= 0)
        return true;
    if (found != -ENOENT || *root)
        return explain(-found, found != -ENOENT, err);

    out->events = open_events_under("", "/sys/kernel/debug/tracing");
    if (out->events >= 0)
        return true;
    out->events = -1;

    const int mount = mount_detached();
    if (mount < 0)
        return explain(-mount, false, err);
    out->events = open_directory(mount, "events");
    if (out->events < 0) {
        explain(errno == ENOENT ? ENODEV : errno, false, err);
        close(mount);
        return false;
    }
    out->mount = mount;
    return true;
}

void tracefs_close(struct tracefs *tracefs)
{
    file_close(&tracefs->events);
    file_close(&tracefs->mount);
}

bool tracefs_read(const struct tracefs *tracefs, struct buffer *out, const char *format, ...)
{
    char path[PATH_MAX];
    struct error err;

    FORWARD_FORMAT(format, vsnprintf, path, sizeof path);

    AUTO(file_close) int fd = openat(tracefs->events, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    buffer_clear(out);

    if (file_read_fd(fd, path, MAX_FILE_BYTES, out, &err))
        return true;
    errno = err.errnum;
    return false;
}

static DEFINE_ORDER(compare_names, const char *, strcmp(*a, *b));

struct name_list tracefs_list(const struct tracefs *tracefs, struct arena *arena,
                              const char *subsystem)
{
    AUTO(vector_free) VECTOR(const char *) names = {0};
    int fd = open_directory(tracefs->events, subsystem ? subsystem : ".");
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);

    if (!directory) {
        file_close(&fd);
        return (struct name_list){0};
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_type != DT_REG && entry->d_name[0] != '.' &&
            !VECTOR_PUSH(&names, arena_strdup(arena, entry->d_name)))
            arena->failed = true;
    closedir(directory);

    struct name_list list = {0};
    if (!arena->failed && names.count > 0) {
        VECTOR_SORT(&names, compare_names);
        list.names = arena_copy(arena, (const void *)names.items, names.count, sizeof(char *));
        list.count = list.names ? names.count : 0;
    }
    return list;
}

bool tracefs_id(const struct tracefs *tracefs, struct tracepoint tracepoint, uint64_t *out)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (!tracefs_read(tracefs, &text, "%s/%s/id", tracepoint.subsystem, tracepoint.name))
        return false;
    errno = EINVAL;
    return text.data && number_parse_decimal(text_trim(text.data), out);
}

bool tracefs_find_id(const struct tracefs *tracefs, uint64_t id, struct arena *arena,
                     struct tracepoint *out)
{
    AUTO(arena_free) struct arena scratch = {0};
    const struct name_list subsystems = tracefs_list(tracefs, &scratch, NULL);
    bool found = false;

    for (size_t s = 0; !found && s < subsystems.count; s++) {
        const struct name_list names = tracefs_list(tracefs, &scratch, subsystems.names[s]);

        for (size_t i = 0; !found && i < names.count; i++) {
            uint64_t its_id = 0;

            *out = (struct tracepoint){subsystems.names[s], names.names[i]};
            found = tracefs_id(tracefs, *out, &its_id) && its_id == id;
        }
    }
    *out = found ? (struct tracepoint){arena_strdup(arena, out->subsystem),
                                       arena_strdup(arena, out->name)}
                 : (struct tracepoint){0};
    return out->subsystem && out->name;
}
