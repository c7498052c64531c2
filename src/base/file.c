#include "countertop/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/rights.h"

struct path path_printf(const char *format, ...)
{
    struct path path;
    va_list arguments;

    va_start(arguments, format);
    if ((size_t)vsnprintf(path.text, sizeof path.text, format, arguments) >= sizeof path.text)
        path.text[0] = '\0';
    va_end(arguments);
    return path;
}

int file_open(const char *path, struct error *err)
{
    const int fd = AS_USER(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (fd < 0)
        error_system(err, errno, "cannot open %s", path);
    return fd;
}

static bool refuse_size(const char *name, size_t limit, struct error *err)
{
    if (limit >= 1 << 20)
        error_usage(err, "%s is larger than the limit of %zu MiB", name, limit >> 20);
    else
        error_usage(err, "%s is larger than the limit of %zu bytes", name, limit);
    err->errnum = EFBIG;
    return false;
}

bool file_read_fd(int fd, const char *name, size_t limit, struct buffer *out, struct error *err)
{
    const size_t start = out->length;
    struct stat status;

    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && (uint64_t)status.st_size > limit)
        return refuse_size(name, limit, err);
    while (out->length - start <= limit) {
        if (!buffer_reserve(out, 4096))
            return error_no_memory(err);

        const ssize_t got = read(fd, out->data + out->length, out->capacity - out->length - 1);
        if (got == 0)
            return true;
        if (got > 0)
            buffer_set_length(out, out->length + (size_t)got);
        else if (errno != EINTR)
            return error_system(err, errno, "cannot read %s", name);
    }
    return refuse_size(name, limit, err);
}

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *err)
{
    AUTO(file_close) int fd = file_open(path, err);
    return fd >= 0 && file_read_fd(fd, path, limit, out, err);
}

bool file_read_at(int fd, uint64_t offset, size_t length, struct buffer *out)
{
    if (!buffer_reserve(out, length))
        return false;

    const bool whole = pread(fd, out->data + out->length, length, (off_t)offset) == (ssize_t)length;
    buffer_set_length(out, out->length + (whole ? length : 0));
    return whole;
}

bool file_write_failed(const char *name, int errnum, struct error *err)
{
    error_system(err, errnum, "cannot write to %s", name);
    if (errnum == ENOSPC || errnum == EDQUOT)
        error_remedy(err, "free some space there, or write somewhere else");
    return false;
}

bool file_write(int fd, const char *name, const void *bytes, size_t length, struct error *err)
{
    const char *at = bytes;

    while (length) {
        const ssize_t written = write(fd, at, length);

        if (written >= 0) {
            at += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return file_write_failed(name, errno, err);
        }
    }
    return true;
}

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_is_same(const char *path, const char *other)
{
    struct stat a;
    struct stat b;

    return path && other && stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           is_same_inode(&a, &b);
}

bool file_is_same_open(int fd, int other)
{
    struct stat a;
    struct stat b;

    return fstat(fd, &a) == 0 && fstat(other, &b) == 0 && is_same_inode(&a, &b);
}

bool file_is_at(int fd, const char *path)
{
    struct stat a;
    struct stat b;

    return fstat(fd, &a) == 0 && stat(path, &b) == 0 && is_same_inode(&a, &b);
}

bool file_is_directory(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
}

void file_remove(const char *path)
{
    AS_USER(unlink(path));
}

bool file_watch(int epoll, int fd)
{
    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}
