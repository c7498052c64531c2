/* Making files safely as root. The path is walked one name at a time, holding each directory open,
 * so that every link on the way can be judged and nothing can be swapped after its check. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/rights.h"

enum {
    MAX_LINKS = 40
};

struct walk {
    const char *path; /* as the user gave it */
    int directory;
    char name[NAME_MAX + 1]; /* the next name in `directory` */
    char rest[PATH_MAX];     /* what follows it */
    int links;
    bool follow; /* `name` is one of /proc's links, which only the kernel can resolve */
};

static bool is_trusted(uid_t owner)
{
    return owner == 0 || owner == geteuid();
}

static bool cannot_create(const struct walk *walk, int errnum, struct error *err)
{
    return error_system(err, errnum, "cannot create %s", walk->path);
}

static bool refuse_planted(const struct walk *walk, const char *what, uid_t owner,
                           struct error *err)
{
    error_fail(err, "will not write to %s: '%s' is %s that belongs to user %u", walk->path,
               walk->name, what, owner);
    err->errnum = EPERM;
    return error_remedy(err, "remove it, or choose another path");
}

/* Takes over `fd` as the current directory. */
static bool enter(struct walk *walk, int fd, struct error *err)
{
    if (fd < 0)
        return cannot_create(walk, errno, err);
    file_close(&walk->directory);
    walk->directory = fd;
    return true;
}

static bool take_name(struct walk *walk, struct error *err)
{
    if (walk->rest[0] == '/' && !enter(walk, open("/", O_PATH | O_CLOEXEC), err))
        return false;

    const char *name = walk->rest + strspn(walk->rest, "/");
    const size_t length = strcspn(name, "/");
    const char *rest = name + length + strspn(name + length, "/");

    if (length > NAME_MAX)
        return cannot_create(walk, ENAMETOOLONG, err);
    if (!length || (name[length] && !*rest))
        return cannot_create(walk, *walk->path ? EISDIR : ENOENT, err);
    memcpy(walk->name, name, length);
    walk->name[length] = '\0';
    memmove(walk->rest, rest, strlen(rest) + 1);
    return true;
}

/* Puts the target of the link that `fd` holds before the rest of the path. */
static bool splice_link(struct walk *walk, int fd, struct error *err)
{
    char target[PATH_MAX];
    const ssize_t length = readlinkat(fd, "", target, sizeof target);
    const size_t rest_length = strlen(walk->rest);

    if (length < 0)
        return cannot_create(walk, errno, err);
    if (++walk->links > MAX_LINKS)
        return cannot_create(walk, ELOOP, err);
    if ((size_t)length + 1 + rest_length >= sizeof walk->rest)
        return cannot_create(walk, ENAMETOOLONG, err);
    memmove(walk->rest + length + 1, walk->rest, rest_length + 1);
    memcpy(walk->rest, target, (size_t)length);
    walk->rest[length] = rest_length ? '/' : '\0';
    return true;
}

static bool is_in_procfs(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Sets `*spliced` if the current name was a link, and is now replaced by its target. */
static bool judge_name(struct walk *walk, bool *spliced, struct error *err)
{
    AUTO(file_close) int fd = openat(walk->directory, walk->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    walk->follow = false;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISLNK(status.st_mode))
        return true;
    if (!is_trusted(status.st_uid))
        return refuse_planted(walk, "a symbolic link", status.st_uid, err);
    walk->follow = is_in_procfs(walk->directory);
    return walk->follow || (*spliced = splice_link(walk, fd, err));
}

static int open_name(const struct walk *walk, int flags, mode_t mode)
{
    return openat(walk->directory, walk->name,
                  flags | O_CLOEXEC | O_NOCTTY | (walk->follow ? 0 : O_NOFOLLOW), mode);
}

/* Stops at the last name. The caller closes `walk->directory` whatever happens. */
static bool walk_to_last_name(struct walk *walk, const char *path, struct error *err)
{
    *walk = (struct walk){.path = path, .directory = AT_FDCWD};
    if (strlen(path) >= sizeof walk->rest)
        return cannot_create(walk, ENAMETOOLONG, err);
    memcpy(walk->rest, path, strlen(path) + 1);
    for (;;) {
        bool spliced = false;

        if (!take_name(walk, err) || !judge_name(walk, &spliced, err))
            return false;
        if (spliced)
            continue;
        if (!walk->rest[0])
            return true;
        if (!enter(walk, open_name(walk, O_PATH | O_DIRECTORY, 0), err))
            return false;
    }
}

/* In a directory such as /tmp, another user's file or pipe may be a trap as well. */
static bool check_owner(const struct walk *walk, const struct stat *file, struct error *err)
{
    struct stat directory;

    if (is_trusted(file->st_uid) || walk->follow ||
        (fstatat(walk->directory, ".", &directory, 0) == 0 && !(directory.st_mode & S_IWOTH)))
        return true;
    return refuse_planted(walk, "a file in a shared directory", file->st_uid, err);
}

static int open_last_name(const struct walk *walk, enum file_creation creation, mode_t mode,
                          struct error *err)
{
    struct stat status = {.st_mode = S_IFREG};
    int flags = O_CREAT | O_WRONLY;

    if (creation == FILE_NEW)
        flags |= O_EXCL;
    else if (fstatat(walk->directory, walk->name, &status, 0) == 0 &&
             !check_owner(walk, &status, err))
        return -1;
    if (creation == FILE_APPEND)
        flags = O_CREAT | O_APPEND | (S_ISREG(status.st_mode) ? O_RDWR : O_WRONLY);

    int fd = open_name(walk, flags, mode);
    bool ok = fd >= 0 && fstat(fd, &status) == 0;

    /* Checked again on what was opened, and only then emptied. */
    if (!ok)
        cannot_create(walk, errno, err);
    else if (creation != FILE_NEW)
        ok = check_owner(walk, &status, err);
    if (ok && creation == FILE_TRUNCATE && S_ISREG(status.st_mode) && ftruncate(fd, 0) != 0)
        ok = cannot_create(walk, errno, err);
    if (!ok)
        file_close(&fd);
    return fd;
}

int file_create(const char *path, enum file_creation creation, mode_t mode, struct error *err)
{
    WITH_USER_RIGHTS;
    struct walk walk;
    const int fd =
        walk_to_last_name(&walk, path, err) ? open_last_name(&walk, creation, mode, err) : -1;

    file_close(&walk.directory);
    return fd;
}

static int open_directory(const struct walk *walk, mode_t mode, bool *made, struct error *err)
{
    struct stat status;

    *made = mkdirat(walk->directory, walk->name, mode) == 0;

    int fd = *made || errno == EEXIST ? open_name(walk, O_RDONLY | O_DIRECTORY, 0) : -1;
    if (fd < 0 || fstat(fd, &status) != 0) {
        cannot_create(walk, errno, err);
    } else if (status.st_mode & S_IWOTH) {
        error_fail(err, "will not use %s: every user may write to it", walk->path);
        error_remedy(err, "name a new directory inside it");
    } else if (check_owner(walk, &status, err)) {
        return fd;
    }
    file_close(&fd);
    return -1;
}

int file_make_directory(const char *path, mode_t mode, bool *made, struct error *err)
{
    WITH_USER_RIGHTS;
    struct walk walk = {.path = path, .directory = -1};
    AUTO(buffer_free) struct buffer bare = {0};
    int fd = -1;

    buffer_puts(&bare, path);
    while (bare.length > 1 && bare.data[bare.length - 1] == '/')
        buffer_set_length(&bare, bare.length - 1);
    if (bare.failed)
        error_no_memory(err);
    else if (walk_to_last_name(&walk, buffer_text(&bare), err))
        fd = open_directory(&walk, mode, made, err);
    file_close(&walk.directory);
    return fd;
}

static bool write_and_rename(const struct walk *walk, const void *bytes, size_t length, mode_t mode,
                             struct error *err)
{
    char temporary[64];

    snprintf(temporary, sizeof temporary, ".countertop-%d-%llx", getpid(),
             (unsigned long long)clock_monotonic_ns());

    const int fd =
        openat(walk->directory, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return cannot_create(walk, errno, err);

    bool ok = file_write(fd, walk->path, bytes, length, err);
    if (close(fd) != 0 && ok)
        ok = cannot_create(walk, errno, err);
    if (ok && renameat(walk->directory, temporary, walk->directory, walk->name) != 0)
        ok = cannot_create(walk, errno, err);
    if (!ok)
        unlinkat(walk->directory, temporary, 0);
    return ok;
}

static bool is_special(const struct walk *walk)
{
    struct stat status;

    return walk->follow ||
           (fstatat(walk->directory, walk->name, &status, 0) == 0 && !S_ISREG(status.st_mode));
}

/* Renaming onto /dev/null or a pipe would destroy it. */
static bool write_in_place(const struct walk *walk, const void *bytes, size_t length, mode_t mode,
                           struct error *err)
{
    AUTO(file_close) int fd = open_last_name(walk, FILE_TRUNCATE, mode, err);
    return fd >= 0 && file_write(fd, walk->path, bytes, length, err);
}

bool file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                  struct error *err)
{
    WITH_USER_RIGHTS;
    struct walk walk;
    const bool ok =
        walk_to_last_name(&walk, path, err) &&
        (is_special(&walk) ? write_in_place : write_and_rename)(&walk, bytes, length, mode, err);

    file_close(&walk.directory);
    return ok;
}
