/* on_terminal COLUMNS LINES COMMAND...: runs a command on a new pseudo-terminal, types our input to
 * it and copies its output to ours. For the guest, which has no tmux. */
/* build-flags: -lutil */
#include <poll.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void copy(struct pollfd *from, int to)
{
    char bytes[4096];
    const ssize_t got = from->revents ? read(from->fd, bytes, sizeof bytes) : 0;

    if (from->revents && (got <= 0 || write(to, bytes, (size_t)got) != got))
        from->fd = -1;
}

int main(int argc, char *argv[])
{
    int terminal;
    int status;

    if (argc < 4)
        return 2;

    const struct winsize size = {.ws_col = (unsigned short)strtoul(argv[1], NULL, 10),
                                 .ws_row = (unsigned short)strtoul(argv[2], NULL, 10)};
    const pid_t child = forkpty(&terminal, NULL, NULL, &size);
    if (child == 0)
        execvp(argv[3], argv + 3);
    if (child <= 0)
        return 127;

    struct pollfd ends[] = {{STDIN_FILENO, POLLIN, 0}, {terminal, POLLIN, 0}};
    while (ends[1].fd >= 0 && poll(ends, 2, -1) > 0) {
        copy(&ends[0], terminal);
        copy(&ends[1], STDOUT_FILENO);
    }
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
