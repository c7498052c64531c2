/* countertop serve: the sampler on a socket, with no screen. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "app/batch/batch.h"
#include "app/subcommand.h"
#include "countertop/base/file.h"
#include "countertop/control/protocol.h"

/* All that we need of sd_notify(3): units that come after ours can then count on the socket. */
static void tell_service_manager(void)
{
    const char *path = secure_getenv("NOTIFY_SOCKET");
    static const char ready[] = "READY=1";
    struct sockaddr_un address;
    struct error err;

    if (!path || !socket_address(path, &address, &err))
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

static int serve(const struct options *options, const char *path)
{
    struct error err;
    struct source *source = live_source_open(options, false, &err);

    if (source)
        source = tee_open(source, options, path, &err);
    if (!source)
        return report_error(&err);

    /* From here on a signal waits for the main loop, which removes the socket. */
    int signals = signals_open(NULL, &err);
    file_close(&signals);
    report_warning("serving on %s", path);
    tell_service_manager();

    const int status = batch_run_quietly(source, options);
    const int command_status = source->ops->close(source);
    return command_status ? command_status : status;
}

int serve_main(const struct options *options)
{
    struct buffer path = {0};

    socket_default_path(&path, true);

    const int status = serve(options, options->socket ? options->socket : buffer_text(&path));
    buffer_free(&path);
    return status;
}
