#include "countertop/base/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "countertop/base/file.h"

enum {
    FULL_BYTES = 24 << 20 /* more than a server's usual history, which comes all at once */
};

struct backlog backlog_for(int fd, const char *name)
{
    const struct output output = output_for(fd, name);

    if (output.may_stall)
        fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    return (struct backlog){.output = output};
}

/* A pipe that has room takes PIPE_BUF bytes, but a terminal may take only one. O_NONBLOCK would
 * reach the shell and the command too, unless the terminal is opened anew. */
static int reopen_terminal(int fd)
{
    unsigned pty;

    /* Opening the master of a pseudo-terminal again would make another. */
    if (!isatty(fd) || ioctl(fd, TIOCGPTN, &pty) == 0)
        return -1;
    return open(path_printf("/proc/self/fd/%d", fd).text,
                O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

struct backlog backlog_for_stream(int fd, const char *name)
{
    const int own = reopen_terminal(fd);

    return (struct backlog){
        .output = output_for(own >= 0 ? own : fcntl(fd, F_DUPFD_CLOEXEC, 0), name),
    };
}

bool backlog_close(struct backlog *backlog, struct error *err)
{
    const bool ok = backlog->output.fd < 0 || close(backlog->output.fd) == 0 ||
                    file_write_failed(backlog->output.name, errno, err);

    backlog->output.fd = -1;
    backlog->sent = 0;
    buffer_free(&backlog->bytes);
    return ok;
}

size_t backlog_size(const struct backlog *backlog)
{
    return backlog->bytes.length - backlog->sent;
}

bool backlog_is_full(const struct backlog *backlog)
{
    return backlog_size(backlog) >= FULL_BYTES;
}

void backlog_discard(struct backlog *backlog)
{
    buffer_recycle(&backlog->bytes);
    backlog->sent = 0;
}

int backlog_fd(const struct backlog *backlog)
{
    return backlog->output.may_stall && backlog_size(backlog) ? backlog->output.fd : -1;
}

static ssize_t write_some(const struct backlog *backlog)
{
    const struct output *output = &backlog->output;
    const char *rest = backlog->bytes.data + backlog->sent;

    if (!output->may_stall)
        return write(output->fd, rest, backlog_size(backlog));
    if (poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, 0) <= 0)
        return 0;
    return write(output->fd, rest, MIN(backlog_size(backlog), (size_t)PIPE_BUF));
}

bool backlog_send(struct backlog *backlog, struct error *err)
{
    ssize_t written = 0;

    if (backlog->bytes.failed)
        return error_no_memory(err);
    while (backlog_size(backlog) && (written = write_some(backlog)) > 0)
        backlog->sent += (size_t)written;
    if (written < 0 && errno != EAGAIN && errno != EINTR)
        return file_write_failed(backlog->output.name, errno, err);
    if (!backlog_size(backlog)) {
        backlog_discard(backlog);
    } else if (backlog->sent > backlog_size(backlog)) {
        buffer_consume(&backlog->bytes, backlog->sent);
        backlog->sent = 0;
    }
    return true;
}

bool backlog_drain(struct backlog *backlog, struct error *err)
{
    buffer_consume(&backlog->bytes, backlog->sent);

    const bool ok = output_write(&backlog->output, &backlog->bytes, err);
    backlog_discard(backlog);
    return ok;
}
