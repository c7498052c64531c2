#include "app/outlet.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "app/subcommand.h"
#include "countertop/base/file.h"

enum {
    /* Once told to stop, how long to wait for a reader that takes nothing. */
    PARTING_MS = 500
};

struct outlet outlet_for(int fd, const char *name)
{
    struct stat status;

    return (struct outlet){fd, name,
                           .may_stall = fstat(fd, &status) == 0 && !S_ISREG(status.st_mode)};
}

static bool await_room(const struct outlet *outlet)
{
    while (poll(&(struct pollfd){.fd = outlet->fd, .events = POLLOUT}, 1, PARTING_MS) <= 0)
        if (outlet->parting || signals_stop_is_pending())
            return false;
    return true;
}

bool outlet_write(const struct outlet *outlet, const struct buffer *bytes, struct error *err)
{
    if (!outlet->may_stall)
        return file_write(outlet->fd, outlet->name, bytes->data, bytes->length, err);
    for (size_t at = 0; at < bytes->length; at += PIPE_BUF) {
        if (!await_room(outlet))
            return error_system(err, EPIPE, "nothing reads %s", outlet->name);
        if (!file_write(outlet->fd, outlet->name, bytes->data + at,
                        MIN(bytes->length - at, (size_t)PIPE_BUF), err))
            return false;
    }
    return true;
}
