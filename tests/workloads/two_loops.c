/* two_loops MILLIONS: two threads with different habits and steady instruction counts. "steady"
 * adds without a pause; "bursty" does a third of that work, in short bursts with a system call and
 * a yield after each. With MILLIONS 0 they never end. They begin once a line can be read from
 * stdin. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    BURST = 100000
};

static long rounds;
static pthread_barrier_t start;

static void spin(long count)
{
    for (long i = 0; i < count; i++)
        __asm__ volatile("");
}

static void *steady(void *unused)
{
    prctl(PR_SET_NAME, "steady");
    pthread_barrier_wait(&start);
    for (long i = 0; !rounds || i < rounds; i++)
        spin(BURST);
    return unused;
}

static void *bursty(void *unused)
{
    prctl(PR_SET_NAME, "bursty");
    pthread_barrier_wait(&start);
    for (long i = 0; !rounds || i < rounds / 3; i++) {
        spin(BURST);
        getppid();
        if (i % 7 == 0)
            sched_yield();
    }
    return unused;
}

int main(int argc, char *argv[])
{
    pthread_t threads[2];
    char line[16];

    rounds = argc > 1 ? strtol(argv[1], NULL, 10) * (1000000 / BURST) : 0;
    pthread_barrier_init(&start, NULL, 3);
    if (pthread_create(&threads[0], NULL, steady, NULL) ||
        pthread_create(&threads[1], NULL, bursty, NULL))
        return 1;
    if (!fgets(line, sizeof line, stdin) && ferror(stdin))
        return 1;
    pthread_barrier_wait(&start);
    return pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL);
}
