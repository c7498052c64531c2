#include "term/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"

bool spool_open(struct spool *spool, int terminal, struct error *err)
{
    const int fd = memfd_create("screen", MFD_CLOEXEC);

    *spool = (struct spool){.file = fd < 0 ? NULL : fdopen(fd, "w"), .terminal = terminal};
    if (spool->file)
        return true;
    error_system(err, errno, "cannot make a buffer for the screen");
    if (fd >= 0)
        close(fd);
    return false;
}

void spool_close(struct spool *spool)
{
    if (spool->file)
        fclose(spool->file);
    buffer_free(&spool->waiting);
}

void spool_discard(struct spool *spool)
{
    fflush(spool->file);
    lseek(fileno(spool->file), 0, SEEK_SET);
}

/* Moves the file's new content to `waiting`; the next is written over it. */
static bool collect(struct spool *spool)
{
    const int fd = fileno(spool->file);

    fflush(spool->file);

    const off_t length = lseek(fd, 0, SEEK_CUR);
    return length <= 0 ||
           (file_read_at(fd, 0, (size_t)length, &spool->waiting) && lseek(fd, 0, SEEK_SET) == 0);
}

bool spool_send(struct spool *spool)
{
    if (!collect(spool))
        return false;
    if (!spool->waiting.length)
        return true;

    /* The shell shares this open file, so it is non-blocking only for the moment. */
    const int flags = fcntl(spool->terminal, F_GETFL);
    fcntl(spool->terminal, F_SETFL, flags | O_NONBLOCK);

    const ssize_t sent = write(spool->terminal, spool->waiting.data, spool->waiting.length);
    const int errnum = errno;

    fcntl(spool->terminal, F_SETFL, flags);
    if (sent > 0)
        buffer_consume(&spool->waiting, (size_t)sent);
    return sent >= 0 || errnum == EAGAIN || errnum == EINTR;
}

void spool_drain(struct spool *spool, int timeout_ms)
{
    const uint64_t deadline = clock_monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;
    struct pollfd writable = {.fd = spool->terminal, .events = POLLOUT};

    while (spool_send(spool) && spool->waiting.length) {
        const uint64_t now = clock_monotonic_ns();

        if (now >= deadline)
            return;
        poll(&writable, 1, (int)((deadline - now) / NS_PER_MS) + 1);
    }
}
