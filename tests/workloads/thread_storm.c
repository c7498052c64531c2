/* thread_storm RATE: starts RATE short threads a second until it is killed. Each has a name that no
 * earlier one had, the worst case for anything that remembers exited threads. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define BURSTS_PER_SECOND 100
#define NS_PER_SECOND     1000000000

static void *take_name(void *number)
{
    char name[16];

    snprintf(name, sizeof name, "storm-%x", *(unsigned *)number);
    pthread_setname_np(pthread_self(), name);
    return NULL;
}

int main(int argc, char **argv)
{
    struct timespec next;
    unsigned started = 0;

    if (argc != 2) {
        fputs("usage: thread_storm RATE\n", stderr);
        return 2;
    }
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (;;) {
        for (int i = 0; i < atoi(argv[1]) / BURSTS_PER_SECOND; i++, started++) {
            pthread_t thread;

            if (pthread_create(&thread, NULL, take_name, &started) != 0)
                return 1;
            pthread_join(thread, NULL);
        }
        next.tv_nsec += NS_PER_SECOND / BURSTS_PER_SECOND;
        next.tv_sec += next.tv_nsec / NS_PER_SECOND;
        next.tv_nsec %= NS_PER_SECOND;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
}
