/* Files that the user names. Each is opened with the user's own rights, even when the program has
 * file capabilities, and is closed on exec. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "countertop/base/buffer.h"
#include "countertop/base/error.h"

struct path {
    char text[PATH_MAX];
};

/* One that does not fit is empty, and so names no file. */
struct path path_printf(const char *format, ...) PRINTF_LIKE(1, 2);

/* A descriptor for reading, or -1. */
int file_open(const char *path, struct error *err);

/* Appends the whole file. One of more than `limit` bytes is refused with EFBIG. */
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *err);
/* The same from a descriptor; `name` is for messages. */
bool file_read_fd(int fd, const char *name, size_t limit, struct buffer *out, struct error *err);

/* Appends exactly `length` bytes from that offset, or nothing. */
bool file_read_at(int fd, uint64_t offset, size_t length, struct buffer *out);

enum file_creation {
    FILE_NEW,      /* EEXIST if it is there */
    FILE_TRUNCATE, /* may also be a device or a pipe */
    FILE_APPEND,   /* likewise; a regular file can be read too */
};

/* A descriptor for writing, or -1. Follows no symbolic link, anywhere in the path, that another
 * user could have planted, and writes to no file that another user left in a shared directory. */
int file_create(const char *path, enum file_creation creation, mode_t mode, struct error *err);

/* A descriptor for the directory, which is made if it is not there, or -1. As careful as
 * file_create(), and refuses one that everyone may write to. */
int file_make_directory(const char *path, mode_t mode, bool *made, struct error *err);

/* Writes beside `path` and renames, so that a reader sees the old content or the new. */
bool file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                  struct error *err);

/* Writes everything, waiting if it must. `name` is for messages; `err->errnum` tells EPIPE. */
bool file_write(int fd, const char *name, const void *bytes, size_t length, struct error *err);
/* Sets `err` as that would, and returns false. */
bool file_write_failed(const char *name, int errnum, struct error *err);

void file_remove(const char *path);

bool file_is_directory(int fd);

/* Whether two paths, either of which may be NULL, name one regular file. */
bool file_is_same(const char *path, const char *other);
/* Whether two descriptors lead to one file of any kind. */
bool file_is_same_open(int fd, int other);
/* Whether `path` still leads to the file that is open as `fd`. */
bool file_is_at(int fd, const char *path);

/* Makes an epoll set readable whenever `fd` is. Failure sets errno. */
bool file_watch(int epoll, int fd);

/* Closes `*fd` unless it is negative, and sets it to -1. */
void file_close(int *fd);
