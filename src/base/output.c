#include "countertop/base/output.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "countertop/base/file.h"
#include "countertop/base/signals.h"

enum {
    /* Once told to stop, how long to wait for a reader that takes nothing. */
    PARTING_MS = 500
};

struct output output_for(int fd, const char *name)
{
    struct stat status;

    return (struct output){fd, name,
                           .may_stall = fstat(fd, &status) == 0 && !S_ISREG(status.st_mode)};
}

static bool await_room(const struct output *output)
{
    while (poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, PARTING_MS) <= 0)
        if (output->parting || signals_stop_is_pending())
            return false;
    return true;
}

bool output_write(const struct output *output, const struct buffer *bytes, struct error *err)
{
    if (bytes->failed)
        return error_no_memory(err);
    if (!output->may_stall)
        return file_write(output->fd, output->name, bytes->data, bytes->length, err);
    for (size_t at = 0; at < bytes->length; at += PIPE_BUF) {
        if (!await_room(output))
            return error_system(err, EPIPE, "nothing reads %s", output->name);
        if (!file_write(output->fd, output->name, bytes->data + at,
                        MIN(bytes->length - at, (size_t)PIPE_BUF), err))
            return false;
    }
    return true;
}
