/* Runs a command on a terminal of 100x24: types its own input there, and prints what is shown.
 *
 * usage: on_terminal COMMAND... */
/* build-flags: -lutil */
#include <poll.h>
#include <pty.h>
#include <unistd.h>

static int pass_on(int from, int to)
{
    char bytes[4096];
    const ssize_t size = read(from, bytes, sizeof bytes);

    return size > 0 && write(to, bytes, (size_t)size) == size;
}

int main(int argc, char *argv[])
{
    int terminal;
    const pid_t child =
        argc > 1 ? forkpty(&terminal, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 100})
                 : -1;

    if (child == 0)
        execvp(argv[1], argv + 1);
    if (child <= 0)
        return 1;

    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {terminal, POLLIN, 0}};
    while (poll(watched, 2, -1) > 0) {
        if (watched[0].revents && !pass_on(STDIN_FILENO, terminal))
            watched[0].fd = -1;
        if (watched[1].revents && !pass_on(terminal, STDOUT_FILENO))
            break;
    }
    return 0;
}
