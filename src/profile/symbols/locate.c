#include "profile/symbols/locate.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/number.h"
#include "countertop/base/rights.h"
#include "countertop/base/text.h"
#include "countertop/kernel/procfs.h"

bool locate_is_file(const char *name)
{
    static const char *const anonymous[] = {"//", "/memfd:", "/dev/zero", "/anon_hugepage",
                                            "/SYSV"};

    return name[0] == '/' && !ARRAY_FIND(prefix, anonymous, text_after(name, *prefix));
}

/* Opening a device or a pipe could block or have effects, so it is looked at through O_PATH. */
static int open_regular(const char *path, int flags)
{
    WITH_USER_RIGHTS;
    AUTO(file_close) int handle = open(path, O_PATH | O_CLOEXEC | flags);
    struct stat status;

    if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return -1;
    return open(path_printf("/proc/self/fd/%d", handle).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int locate_path(const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return length < (int)sizeof path ? open_regular(path, 0) : -1;
}

static int if_same(int fd, const struct mapped_file *file)
{
    struct stat status;

    if (file->id.size)
        return build_id_require(fd, &file->id);
    if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_ino != file->inode))
        file_close(&fd);
    return fd;
}

int locate_in_place(const struct mapped_file *file)
{
    return if_same(locate_path("%s", file->path), file);
}

static int locate_under_root(const struct mapped_file *file, pid_t pid, struct file_root *root)
{
    snprintf(root->path, sizeof root->path, "/proc/%d/root", pid);
    return if_same(locate_path("%s%s", root->path, file->path), file);
}

int locate_through_process(const struct mapped_file *file, struct file_root *root)
{
    int fd = locate_under_root(file, file->pid, root);

    if (fd < 0)
        fd = if_same(locate_path("/proc/%d/exe", file->pid), file);
    if (fd < 0)
        fd = if_same(locate_path("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, file->pid, file->start,
                                 file->end),
                     file);
    return fd;
}

static ino_t mount_namespace(const char *process)
{
    struct stat status;

    return stat(path_printf("/proc/%s/ns/mnt", process).text, &status) == 0 ? status.st_ino : 0;
}

static void list_containers(struct containers *containers)
{
    const uint64_t ours = mount_namespace("self");
    DIR *processes = opendir("/proc");

    containers->pid_of_namespace = HASHMAP_OF(uint64_t, pid_t);
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        uint64_t pid = 0;
        const uint64_t theirs =
            number_parse_decimal(entry->d_name, &pid) ? mount_namespace(entry->d_name) : 0;
        pid_t *member = theirs && theirs != ours
                            ? hashmap_put(&containers->pid_of_namespace, &theirs, NULL)
                            : NULL;

        if (member && !*member)
            *member = (pid_t)pid;
    }
    closedir(processes);
}

int locate_copy(const struct mapped_file *file, struct containers *containers,
                struct file_root *root)
{
    const struct hashmap *members = &containers->pid_of_namespace;
    const struct build_id_text hex = build_id_format(&file->id);
    const char *home = secure_getenv("HOME");
    int fd = -1;

    if (!file->id.size)
        return -1;
    *root = (struct file_root){""};
    if (home)
        fd = if_same(locate_path("%s/.debug/.build-id/%.2s/%s/elf", home, hex.text, hex.text + 2),
                     file);
    if (fd < 0 && !members->key_size)
        list_containers(containers);
    for (size_t i = 0; fd < 0 && i < members->count; i++)
        fd = locate_under_root(file, *(const pid_t *)hashmap_value_at(members, i), root);
    return fd;
}

static int locate_by_build_id(const char *root, const struct build_id *id)
{
    const struct build_id_text hex = build_id_format(id);

    return build_id_require(
        locate_path("%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, hex.text, hex.text + 2), id);
}

int locate_debug_file(const char *root, const char *path, const char *link,
                      const struct build_id *id)
{
    static const struct {
        const char *before, *after; /* the file's own directory */
    } places[] = {{"", ""}, {"", "/.debug"}, {"/usr/lib/debug", ""}};
    const char *slash = strrchr(path, '/');

    /* Without a build id, nothing would show that a debug file is stale. */
    if (!id->size)
        return -1;

    int fd = locate_by_build_id(root, id);
    if (fd < 0 && *root)
        fd = locate_by_build_id("", id);
    for (size_t i = 0; fd < 0 && link && slash && i < COUNT_OF(places); i++)
        fd = build_id_require(locate_path("%s%s%.*s%s/%s", root, places[i].before,
                                          (int)(slash - path), path, places[i].after, link),
                              id);
    return fd;
}

/* The last number of the NSpid line. */
static long innermost_pid(pid_t pid)
{
    AUTO(buffer_free) struct buffer status = {0};
    long innermost = pid;
    char *at = procfs_read(&status, "/proc/%d/status", pid) && status.data
                   ? strstr(status.data, "\nNSpid:")
                   : NULL;

    if (at)
        for (at += strlen("\nNSpid:"); *at == '\t';)
            innermost = strtol(at + 1, &at, 10);
    return innermost;
}

int locate_jit_map(pid_t pid)
{
    /* Anyone can put a link in /tmp. */

    const int fd = open_regular(
        path_printf("/proc/%d/root/tmp/perf-%ld.map", pid, innermost_pid(pid)).text, O_NOFOLLOW);
    return fd >= 0 ? fd : open_regular(path_printf("/tmp/perf-%d.map", pid).text, O_NOFOLLOW);
}

int locate_vdso(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes its address as a number */
    const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
    int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

    /* The section headers come last. */
    if (fd >= 0 &&
        !file_write(fd, "vdso", image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize,
                    IGNORE_ERROR))
        file_close(&fd);
    return fd;
}
