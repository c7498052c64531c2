#include "countertop/base/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

static bool is_ignored(int number)
{
    struct sigaction action;

    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static sigset_t stop_signals(void)
{
    sigset_t wanted;

    sigemptyset(&wanted);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGQUIT);
    /* A blocked signal arrives even if it is ignored, which would defeat nohup. */
    if (!is_ignored(SIGHUP))
        sigaddset(&wanted, SIGHUP);
    return wanted;
}

bool signals_stop_is_pending(void)
{
    const sigset_t wanted = stop_signals();
    sigset_t pending;

    sigpending(&pending);
    sigandset(&pending, &pending, &wanted);
    return !sigisemptyset(&pending);
}

int signals_open(const int *extra, struct error *err)
{
    sigset_t wanted = stop_signals();

    for (; extra && *extra; extra++)
        sigaddset(&wanted, *extra);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);

    const int fd = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        error_system(err, errno, "cannot watch for signals");
    return fd;
}
