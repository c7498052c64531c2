/* crowd THREADS ACTIVE: a busy server's shape. ACTIVE threads wake every 10 ms and the others never
 * do. Prints "ready" once all exist, and runs until it is killed. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *rest(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *wake_often(void *unused)
{
    pthread_setname_np(pthread_self(), "waker");
    for (;;)
        usleep(10 * 1000);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_attr_t small_stack;

    if (argc != 3) {
        fputs("usage: crowd THREADS ACTIVE\n", stderr);
        return 2;
    }
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 128 * 1024);
    for (int i = 0; i < atoi(argv[1]); i++) {
        pthread_t thread;
        int error =
            pthread_create(&thread, &small_stack, i < atoi(argv[2]) ? wake_often : rest, NULL);

        if (error) {
            fprintf(stderr, "crowd: thread %d: %s\n", i, strerror(error));
            return 1;
        }
    }
    puts("ready");
    fflush(stdout);
    rest(NULL);
}
