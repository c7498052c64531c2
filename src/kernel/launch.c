#include "countertop/kernel/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 /* EL 8's C library lacks the name */
#endif

enum {
    GRACE_MS = 500
};

static _Noreturn void become_command(char *const argv[], struct launch_streams streams, int gate)
{
    const int wanted[] = {streams.input, streams.output, streams.errors};
    sigset_t none;
    char go;

    if (streams.own_session)
        setsid();
    for (int fd = 0; fd < 3; fd++)
        if (wanted[fd] >= 0)
            dup2(wanted[fd], fd);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    if (read(gate, &go, 1) != 1)
        _exit(LAUNCH_NOT_EXECUTABLE);
    execvp(argv[0], argv);

    const int errnum = errno;
    send(gate, &errnum, sizeof errnum, MSG_NOSIGNAL);
    _exit(errnum == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_NOT_EXECUTABLE);
}

bool launch_prepare(struct launch *launch, char *const argv[], struct launch_streams streams,
                    struct error *err)
{
    int gate[2];

    *launch = (struct launch){
        .exit_fd = -1, .gate_fd = -1, .own_session = streams.own_session, .name = argv[0]};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return error_system(err, errno, "cannot start %s", argv[0]);

    /* If our parent ignored SIGCHLD, the kernel would throw the status away. */
    signal(SIGCHLD, SIG_DFL);
    launch->pid = fork();
    if (launch->pid == 0) {
        close(gate[0]);
        become_command(argv, streams, gate[1]);
    }
    if (launch->pid > 0)
        launch->exit_fd = (int)syscall(SYS_pidfd_open, launch->pid, 0);

    const int errnum = errno;
    close(gate[1]);
    launch->gate_fd = gate[0];
    if (launch->exit_fd >= 0)
        return true;
    file_close(&launch->gate_fd);
    if (launch->pid > 0)
        waitpid(launch->pid, NULL, 0);
    error_system(err, errnum, "cannot start %s", argv[0]);
    return errnum == ENOSYS && error_remedy(err, "running a command takes Linux 5.3 or later");
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

/* Leaves a zombie, so that its last figures can still be read in /proc. Only the bare system call
 * gives the times of one. */
static bool look_for_end(struct launch *launch, int options)
{
    siginfo_t info = {0};
    struct rusage usage;

    if (!launch->ended &&
        syscall(SYS_waitid, P_PID, launch->pid, &info, WEXITED | WNOWAIT | options, &usage) == 0 &&
        info.si_pid) {
        launch->ended = true;
        launch->ended_ns = clock_monotonic_ns();
        launch->user_ns = nanoseconds(usage.ru_utime);
        launch->system_ns = nanoseconds(usage.ru_stime);
        launch->status = info.si_status + (info.si_code == CLD_EXITED ? 0 : LAUNCH_SIGNALLED);
    }
    return launch->ended;
}

bool launch_release(struct launch *launch, struct error *err)
{
    int errnum;

    launch->started_ns = clock_monotonic_ns();
    /* A successful exec closes the other end; a failed one sends its errno. */
    if (send(launch->gate_fd, "", 1, MSG_NOSIGNAL) < 0 && errno != EPIPE)
        return error_system(err, errno, "cannot start %s", launch->name);
    const ssize_t got =
        TEMP_FAILURE_RETRY(recv(launch->gate_fd, &errnum, sizeof errnum, MSG_WAITALL));
    file_close(&launch->gate_fd);
    if (got != sizeof errnum)
        return true;
    look_for_end(launch, 0);
    error_system(err, errnum, "cannot run %s", launch->name);
    return errnum == ENOENT && error_remedy(err, "check its spelling and your PATH");
}

bool launch_check(struct launch *launch)
{
    return look_for_end(launch, WNOHANG);
}

void launch_terminate(struct launch *launch)
{
    if (!launch_check(launch) && (!launch->own_session || kill(-launch->pid, SIGTERM) != 0))
        kill(launch->pid, SIGTERM);
}

int launch_close(struct launch *launch)
{
    file_close(&launch->gate_fd);
    launch_terminate(launch);
    if (!launch->ended)
        poll(&(struct pollfd){.fd = launch->exit_fd, .events = POLLIN}, 1, GRACE_MS);
    file_close(&launch->exit_fd);
    if (!launch_check(launch))
        return LAUNCH_SIGNALLED + SIGTERM;
    waitpid(launch->pid, NULL, WNOHANG);
    return launch->status;
}
