#include "event/probes/probe_files.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/rights.h"
#include "countertop/base/text.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
    MAX_PROCESSES_SEARCHED = 256
};

struct search {
    const char *name;
    struct arena arena;
    int root; /* the one in hand */
    struct probe_file found;
    const char *path;  /* of that; NULL until there is one */
    const char *rival; /* another file that the name fits as well */
    int errnum;        /* the most telling failure */
};

static int open_within(int root, const char *path, int flags)
{
    const struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC),
                                 .resolve = RESOLVE_IN_ROOT};

    return AS_USER(root == AT_FDCWD ? open(path, flags | O_CLOEXEC)
                                    : (int)syscall(SYS_openat2, root, path, &how, sizeof how));
}

/* It is looked at before it is opened, since a container may have put a device there. */
int probe_open_elf(int root, const char *path)
{
    AUTO(file_close) int handle = open_within(root, path, O_PATH);
    char text[sizeof "/proc/self/fd/2147483647"];
    struct stat status;

    if (handle < 0)
        return -1;
    snprintf(text, sizeof text, "/proc/self/fd/%d", handle);

    const bool regular = fstat(handle, &status) == 0 && S_ISREG(status.st_mode);
    int fd = regular ? open_within(AT_FDCWD, text, O_RDONLY) : -1;
    const int errnum = regular && fd < 0 ? errno : ENOEXEC;

    if (fd >= 0 && (pread(fd, text, SELFMAG, 0) != SELFMAG || memcmp(text, ELFMAG, SELFMAG) != 0))
        file_close(&fd);
    errno = errnum;
    return fd;
}

/* Not by device, since each container's overlay shows a shared file under its own. */
static bool look_alike(const struct stat *a, const struct stat *b)
{
    return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* Takes the descriptor over. */
static bool consider(struct search *search, int fd, const char *path)
{
    struct stat status = {0};

    if (fd < 0) {
        search->errnum = errno == ENOENT || errno == ENOTDIR ? search->errnum : errno;
        return false;
    }
    fstat(fd, &status);
    if (!search->path) {
        const int root =
            search->root == AT_FDCWD ? AT_FDCWD : fcntl(search->root, F_DUPFD_CLOEXEC, 0);

        search->found = (struct probe_file){fd, root, status};
        search->path = arena_strdup(&search->arena, path) ?: "";
        return true;
    }
    if (!search->rival && !look_alike(&status, &search->found.status))
        search->rival = arena_strdup(&search->arena, path);
    close(fd);
    return true;
}

static bool try_path(struct search *search, const char *path)
{
    return path && consider(search, probe_open_elf(search->root, path), path);
}

/* libc.so.6 and libc-2.31.so answer to libc, and to c. */
static bool is_library(const char *file, const char *name)
{
    const char *rest = text_after(file, name);

    if (!rest && text_after(file, "lib"))
        rest = text_after(file + strlen("lib"), name);
    if (!rest || !strstr(file, ".so"))
        return false;
    if (*rest == '-' && isdigit((unsigned char)rest[1]))
        rest = strstr(rest, ".so") ?: rest;
    rest = text_after(rest, ".so") ?: *rest == '.' && strstr(name, ".so") ? rest : *rest ? "?" : "";
    return !rest[strspn(rest, ".0123456789")];
}

static bool fits(const char *path, const char *name)
{
    const char *file = strrchr(path, '/') + 1;

    if (strchr(name, '/'))
        return strcmp(path, name) == 0;
    return strcmp(file, name) == 0 || is_library(file, name);
}

/* What a process runs may since have been replaced on the disk. */
static void search_mappings(struct search *search, pid_t pid)
{
    AUTO(buffer_free) struct buffer maps = {0};
    char *rest = procfs_read(&maps, "/proc/%d/maps", pid) ? maps.data : NULL;

    for (char *line; (line = strsep(&rest, "\n"));) {
        char *path = strchr(line, '/');
        char *end = NULL;
        const uint64_t start = strtoull(line, &end, 16);
        const uint64_t stop = *end == '-' ? strtoull(end + 1, &end, 16) : 0;

        if (!path || !text_after(end, " r-x"))
            continue;

        const bool deleted = text_ends_with(path, " (deleted)");
        if (deleted)
            path[strlen(path) - strlen(" (deleted)")] = '\0';
        if (!fits(path, search->name))
            continue;

        const char *link = arena_printf(&search->arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                        pid, start, stop);
        const char *shown = arena_printf(&search->arena, "%s of process %d", path, pid);
        if (link && shown && !consider(search, probe_open_elf(AT_FDCWD, link), shown) && !deleted)
            try_path(search, path);
    }
}

static void search_for_library(struct search *search, const char *directory)
{
    const int fd = open_within(search->root, directory, O_RDONLY | O_DIRECTORY);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);

    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (is_library(entry->d_name, search->name))
            try_path(search, arena_printf(&search->arena, "%s/%s", directory, entry->d_name));
    if (entries)
        closedir(entries);
    else if (fd >= 0)
        close(fd);
}

static void search_for_program(struct search *search, const char *directory)
{
    try_path(search, arena_printf(&search->arena, "%s/%s", directory, search->name));
}

static void search_along(struct search *search, const char *directories,
                         void (*search_in)(struct search *, const char *directory))
{
    char *rest = arena_strdup(&search->arena, directories);

    for (const char *directory; !search->path && (directory = strsep(&rest, ":"));)
        if (*directory)
            search_in(search, directory);
}

static void search_disk(struct search *search)
{
    const bool own = search->root == AT_FDCWD;
    struct utsname system = {0};

    if (strchr(search->name, '/')) {
        try_path(search, search->name);
        return;
    }
    uname(&system);
    search_along(search, own ? secure_getenv("PATH") : NULL, search_for_program);
    search_along(search, USUAL_PATH, search_for_program);
    search_along(search, own ? secure_getenv("LD_LIBRARY_PATH") : NULL, search_for_library);
    search_along(search,
                 arena_printf(&search->arena,
                              "/usr/local/lib:/usr/lib/%s-linux-gnu:/lib/%s-linux-gnu:/usr/lib64:"
                              "/lib64:/usr/lib:/lib",
                              system.machine, system.machine),
                 search_for_library);
    search_along(search, own ? "." : NULL, search_for_program);
}

static bool enter_root(struct search *search, pid_t pid)
{
    const char *path = arena_printf(&search->arena, "/proc/%d/root", pid);

    search->root = path ? open_within(AT_FDCWD, path, O_PATH | O_DIRECTORY) : -1;
    return search->root >= 0;
}

static bool shares_our_mounts(pid_t pid)
{
    struct stat ours;
    struct stat theirs;

    return stat("/proc/self/ns/mnt", &ours) == 0 &&
           stat(path_printf("/proc/%d/ns/mnt", pid).text, &theirs) == 0 &&
           ours.st_ino == theirs.st_ino;
}

/* First what its processes have mapped, then what they could. */
static void search_scope(struct search *search, const struct scope *scope)
{
    AUTO(vector_free) task_list tasks = {0};

    if (scope->kind != SCOPE_SYSTEM && scope->kind != SCOPE_COMMAND)
        scope_list_tasks(scope, &tasks, IGNORE_ERROR);
    for (int on_disk = false; on_disk <= true && !search->path; on_disk++) {
        size_t processes = 0;

        VECTOR_FOR_EACH (task, &tasks) {
            if ((task > tasks.items && task->pid == task[-1].pid) ||
                ++processes > MAX_PROCESSES_SEARCHED || !enter_root(search, task->pid))
                continue;
            if (!on_disk)
                search_mappings(search, task->pid);
            else if (!search->path && !shares_our_mounts(task->pid))
                search_disk(search);
            close(search->root);
        }
    }
}

/* In /proc/PID/root/NAME, NAME is sought as that process would see it. */
static bool search_named_root(struct search *search)
{
    const char *digits = text_after(search->name, "/proc/");
    char *end = NULL;
    const long pid = digits && isdigit((unsigned char)*digits) ? strtol(digits, &end, 10) : 0;
    const char *path = pid > 0 && pid <= INT_MAX ? text_after(end, "/root/") : NULL;

    if (!path || !enter_root(search, (pid_t)pid))
        return false;
    try_path(search, path);
    search->name = path;
    if (!search->path && !strchr(path, '/'))
        search_disk(search);
    close(search->root);
    return true;
}

static void close_file(struct probe_file *file)
{
    file_close(&file->fd);
    file_close(&file->root);
}

static bool explain(const struct search *search, const char *name, struct error *err)
{
    if (search->rival) {
        error_usage(err, "'%.100s' could be %.120s or %.120s", name, search->path, search->rival);
        return error_remedy(err, "give the path; one in a container is /proc/PID/root/PATH");
    }
    if (search->errnum == ENOEXEC && strchr(name, '/'))
        return error_usage(err, "%.200s is not an ELF file", name);
    if (search->errnum && search->errnum != ENOEXEC)
        return error_system(err, search->errnum, "cannot open %.200s", name);
    error_unknown(err, "there is no %s '%.200s'", strchr(name, '/') ? "file" : "program or library",
                  name);
    return error_remedy(err, "give its path; for one in a container, add -p or -G, or write "
                             "/proc/PID/root/PATH");
}

static bool keep(struct probe_files *files, struct probe_file *file)
{
    VECTOR_FOR_EACH (known, &files->open) {
        if (known->status.st_dev == file->status.st_dev &&
            known->status.st_ino == file->status.st_ino) {
            close_file(file);
            *file = *known;
            return true;
        }
    }
    return VECTOR_PUSH(&files->open, *file);
}

bool probe_files_find(struct probe_files *files, const char *name, struct probe_file *out,
                      struct error *err)
{
    struct search search = {name, .found = {.fd = -1, .root = -1}};

    if (!search_named_root(&search)) {
        if (*name == '/' || !strchr(name, '/'))
            search_scope(&search, &files->scope);
        search.root = AT_FDCWD;
        if (!search.path)
            search_disk(&search);
    }
    *out = search.found;

    const bool found = search.arena.failed            ? error_no_memory(err)
                       : !search.path || search.rival ? explain(&search, name, err)
                                                      : keep(files, out) || error_no_memory(err);
    if (!found)
        close_file(out);
    arena_free(&search.arena);
    return found;
}

void probe_files_free(struct probe_files *files)
{
    VECTOR_FOR_EACH (file, &files->open)
        close_file(file);
    VECTOR_FREE(&files->open);
}
