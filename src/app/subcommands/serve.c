/* countertop serve: the sampler on a socket, with no screen. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "app/batch/batch.h"
#include "app/exit_status.h"
#include "app/messages.h"
#include "app/sources/live_source.h"
#include "app/sources/tee.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/file.h"
#include "countertop/base/signals.h"
#include "countertop/control/protocol.h"

/* All that we need of sd_notify(3): units that come after ours can then count on the socket. */
static void tell_service_manager(void)
{
    const char *path = secure_getenv("NOTIFY_SOCKET");
    static const char ready[] = "READY=1";
    struct sockaddr_un address;

    if (!path || !socket_address(path, &address, IGNORE_ERROR))
        return;
    if (*path == '@')
        address.sun_path[0] = '\0';

    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    sendto(fd, ready, strlen(ready), MSG_NOSIGNAL, (const struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(fd);
}

int serve_main(const struct options *options)
{
    char room[PATH_MAX];
    const char *path = socket_path(options->socket, true, room);
    struct error err;
    struct source *source = live_source_open(options, false, &err);

    if (source)
        source = tee_open(source, options, path, &err);
    if (!source)
        return report_error(&err);

    /* From here on a signal waits for the main loop, which removes the socket. */
    AUTO(file_close) int signals = signals_open(NULL, &err);
    report_warning("serving on %s", path);
    tell_service_manager();

    const int status = batch_run(source, options, false);
    return exit_status_with_command(status, source->ops->close(source));
}
