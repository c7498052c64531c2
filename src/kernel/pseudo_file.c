#include "kernel/pseudo_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "countertop/base/limits.h"
#include "countertop/base/text.h"

static bool read_to_end(int fd, struct buffer *out)
{
    while (buffer_reserve(out, 1024)) {
        const ssize_t got =
            pread(fd, out->data + out->length, out->capacity - out->length - 1, (off_t)out->length);

        if (got <= 0)
            return got == 0;
        buffer_set_length(out, out->length + (size_t)got);
        if (out->length > MAX_JSON_BYTES) {
            errno = EFBIG;
            return false;
        }
    }
    errno = ENOMEM;
    return false;
}

bool pseudo_file_reread(int *kept, const char *path, struct buffer *out)
{
    const int fd = kept && *kept >= 0 ? *kept : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    buffer_clear(out);
    if (fd < 0)
        return false;

    const bool whole = read_to_end(fd, out);
    const int errnum = whole ? 0 : errno;

    if (kept)
        *kept = fd;
    else
        close(fd);
    errno = errnum;
    return whole;
}

bool pseudo_file_read(const char *path, struct buffer *out)
{
    return pseudo_file_reread(NULL, path, out);
}

const char *pseudo_file_field(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';

        const char *value = text_after(line, key);
        if (value)
            return value + strspn(value, " \t");
    }
    return NULL;
}
