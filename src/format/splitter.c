#include "countertop/format/splitter.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "countertop/base/limits.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    READ_BYTES = 64 << 10
};

static void drop_taken(struct splitter *splitter)
{
    buffer_consume(&splitter->bytes, splitter->taken);
    splitter->position += splitter->taken;
    splitter->searched -= splitter->taken;
    splitter->taken = 0;
}

bool splitter_fill(struct splitter *splitter, int fd, const char *name, struct error *err)
{
    struct buffer *bytes = &splitter->bytes;

    drop_taken(splitter);
    if (bytes->length > MAX_JSON_BYTES) {
        error_fail(err, "%s has a line longer than the limit of %d MiB for one frame", name,
                   MAX_JSON_BYTES >> 20);
        err->errnum = EFBIG;
        return false;
    }
    if (!buffer_reserve(bytes, READ_BYTES))
        return error_no_memory(err);
    /* O_NONBLOCK would change standard input for the shell as well. */
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) <= 0)
        return error_system(err, EAGAIN, "cannot read %s", name);

    const ssize_t got = read(fd, bytes->data + bytes->length, READ_BYTES);
    if (got < 0)
        return error_system(err, errno == EINTR ? EAGAIN : errno, "cannot read %s", name);
    buffer_set_length(bytes, bytes->length + (size_t)got);
    splitter->ended = got == 0;
    return true;
}

static const char *skip_mark(const char *text)
{
    const size_t length = strlen(BYTE_ORDER_MARK);

    return strncmp(text, BYTE_ORDER_MARK, length) == 0 ? text + length : text;
}

/* Whether the line from `start` to `newline` opens an object and asks for more. */
static bool goes_on(const char *start, const char *newline)
{
    start = skip_mark(start);
    if (*start != '{')
        return false;

    const char last = newline[newline[-1] == '\r' ? -2 : -1];
    return last == '{' || last == '[' || last == ',';
}

/* Moves `searched` on, and says whether a record ends there. */
static bool find_end(struct splitter *splitter)
{
    const char *const data = splitter->bytes.data;
    const size_t length = splitter->bytes.length;

    while (splitter->searched < length) {
        const char *from = data + splitter->searched;
        const bool starts_line = splitter->searched_lines && from[-1] == '\n';

        /* What looked like the start of an indented object may have been a line cut short. */
        if (starts_line && *from == '{')
            return true;
        if (starts_line && *from == '}') {
            splitter->searched++;
            return true;
        }

        const char *newline = memchr(from, '\n', length - splitter->searched);
        splitter->searched = newline ? (size_t)(newline - data) + 1 : length;
        splitter->searched_lines += newline != NULL;
        if (newline && splitter->searched_lines == 1 && !goes_on(data + splitter->taken, newline))
            return true;
    }
    return false;
}

bool splitter_take(struct splitter *splitter, struct record *out)
{
    while (splitter->taken < splitter->bytes.length) {
        const bool terminated = find_end(splitter);

        if (!terminated && !splitter->ended)
            return false;

        const char *start = skip_mark(splitter->bytes.data + splitter->taken);
        const char *end = splitter->bytes.data + splitter->searched;
        while (end > start && end[-1] && strchr(" \t\r\n", end[-1]))
            end--;
        *out = (struct record){
            .text = start,
            .length = (size_t)(end - start),
            .position = splitter->position + splitter->taken,
            .line = splitter->lines + 1,
            .unterminated = !terminated,
        };
        splitter->taken = splitter->searched;
        splitter->lines += splitter->searched_lines;
        splitter->searched_lines = 0;
        if (out->length)
            return true;
    }
    return false;
}

void splitter_restart(struct splitter *splitter, uint64_t position)
{
    buffer_clear(&splitter->bytes);
    *splitter = (struct splitter){.bytes = splitter->bytes, .position = position};
}

void splitter_free(struct splitter *splitter)
{
    buffer_free(&splitter->bytes);
    splitter_restart(splitter, 0);
}
