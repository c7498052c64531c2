/* Waits in known places, and prints the nanoseconds that each took by its own clock.
 *
 * usage: waiter [stuck]
 * With an argument, it says "ready" and waits for a line of input, in uninterruptible sleep. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

APART static void naps(void)
{
    const long long start = now();

    for (int i = 0; i < 5; i++)
        usleep(20000);
    printf("naps %lld\n", now() - start);
}

APART static void *dozes(void *result)
{
    const long long start = now();

    usleep(150000);
    printf("dozes %lld\n", now() - start);
    return result;
}

APART static void yields(void)
{
    for (int i = 0; i < 20; i++)
        sched_yield();
}

static int read_line(void)
{
    char byte;

    return write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0;
}

APART static int stuck(void)
{
    if (vfork() == 0)       /* NOLINT: its parent's sleep is the point */
        _exit(read_line()); /* NOLINT */
    return wait(NULL) < 0;
}

int main(int argc, char *argv[])
{
    pthread_t thread;

    (void)argv;
    if (argc > 1)
        return stuck() != 0 ? 2 : 0;
    if (pthread_create(&thread, NULL, dozes, NULL) != 0)
        return 1;
    naps();
    yields();
    return pthread_join(thread, NULL) != 0;
}
