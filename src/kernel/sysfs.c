#include "countertop/kernel/sysfs.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/number.h"
#include "countertop/base/vector.h"
#include "kernel/pseudo_file.h"

const char *sysfs_root(void)
{
    const char *root = secure_getenv("COUNTERTOP_ROOT");

    return root ? root : "";
}

/* A path that does not fit becomes empty, and so names no file. */
static PRINTF_LIKE(2, 0) void make_path(struct path *path, const char *format, va_list arguments)
{
    const size_t start = (size_t)snprintf(path->text, PATH_MAX, "%s/", sysfs_root());

    if (start >= PATH_MAX || (size_t)vsnprintf(path->text + start, PATH_MAX - start, format,
                                               arguments) >= PATH_MAX - start)
        path->text[0] = '\0';
}

static bool read_text(int *kept, const struct path *path, struct buffer *out)
{
    if (!pseudo_file_reread(kept, path->text, out))
        return false;

    size_t length = strlen(out->data);
    while (length && strchr(" \t\r\n", out->data[length - 1]))
        length--;
    buffer_set_length(out, length);
    return true;
}

bool sysfs_read(struct buffer *out, const char *format, ...)
{
    struct path path;

    FORWARD_FORMAT(format, make_path, &path);
    return read_text(NULL, &path, out);
}

bool sysfs_reread(int *kept, struct buffer *out, const char *format, ...)
{
    struct path path;

    FORWARD_FORMAT(format, make_path, &path);
    return read_text(kept, &path, out);
}

static bool parse_signed(const char *text, int64_t *out)
{
    const bool negative = text[0] == '-';
    uint64_t size;

    errno = EINVAL;
    if (!number_parse(text + negative, &size) || size > INT64_MAX)
        return false;
    *out = negative ? -(int64_t)size : (int64_t)size;
    return true;
}

bool sysfs_read_number(int64_t *out, const char *format, ...)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct path path;

    FORWARD_FORMAT(format, make_path, &path);
    return read_text(NULL, &path, &text) && parse_signed(text.data, out);
}

bool sysfs_read_cpus(struct cpuset *out, const char *format, ...)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct path path;

    FORWARD_FORMAT(format, make_path, &path);
    bool found = read_text(NULL, &path, &text);
    if (found && !cpuset_parse(text.data, out, IGNORE_ERROR)) {
        errno = EINVAL;
        found = false;
    }
    return found;
}

bool sysfs_exists(const char *format, ...)
{
    struct path path;

    FORWARD_FORMAT(format, make_path, &path);
    return access(path.text, F_OK) == 0;
}

static DEFINE_ORDER(compare_names, const char *, strverscmp(*a, *b));

struct name_list sysfs_list(struct arena *arena, const char *format, ...)
{
    AUTO(vector_free) VECTOR(const char *) names = {0};
    struct path path;

    FORWARD_FORMAT(format, make_path, &path);
    DIR *directory = opendir(path.text);
    if (!directory)
        return (struct name_list){0};
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] == '.')
            continue;

        const char *name = arena_strdup(arena, entry->d_name);
        if (!name || !VECTOR_PUSH(&names, name))
            arena->failed = true;
    }
    closedir(directory);
    VECTOR_SORT(&names, compare_names);

    struct name_list list = {
        .names = arena_copy(arena, (const void *)names.items, names.count, sizeof *names.items),
    };
    list.count = list.names ? names.count : 0;
    return list;
}
