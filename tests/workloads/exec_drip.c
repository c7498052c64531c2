/* exec_drip RATE: starts /bin/true so many times a second, with a compiler's worth of arguments.
 * Prints "ready" and then every hundredth number, and runs until it is killed. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    struct timespec due;
    char argument[256];

    if (argc != 2) {
        fputs("usage: exec_drip RATE\n", stderr);
        return 2;
    }
    signal(SIGCHLD, SIG_IGN);
    puts("ready");
    fflush(stdout);
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (long started = 0;; started++) {
        char *const child[] = {argv[0], argument, NULL};

        snprintf(argument, sizeof argument, "%0200ld", started);
        if (posix_spawn(NULL, "/bin/true", NULL, NULL, child, NULL) != 0)
            return 1;
        if (started % 100 == 0)
            dprintf(1, "%ld\n", started);
        due.tv_nsec += 1000000000 / atoi(argv[1]);
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
}
