/* Spends its CPU time 3:1 in heavy() and light(), which alternate() calls.
 *
 * usage: three_to_one [SECONDS]    without a limit it runs until it is killed */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* By the clock, since two equal loops need not be equally fast. */
static inline __attribute__((always_inline)) void spin(double seconds)
{
    const double end = cpu_seconds() + seconds;

    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

__attribute__((noinline)) void heavy(void)
{
    spin(0.06);
}

__attribute__((noinline)) void light(void)
{
    spin(0.02);
}

__attribute__((noinline)) void alternate(double seconds)
{
    const double end = cpu_seconds() + seconds;

    while (cpu_seconds() < end) {
        heavy();
        light();
    }
}

int main(int argc, char *argv[])
{
    puts("ready");
    fflush(stdout);
    alternate(argc > 1 ? atof(argv[1]) : 3600);
    return 0;
}
