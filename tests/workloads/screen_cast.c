/* screen_cast ROLE=NAME...: one named thread for each argument, until it is killed. Prints "ready"
 * once all have their names.
 *
 *   faults  faults in pages, steadily     naps    sleeps for a moment, over and over
 *   forks   starts short processes        bursts  for each line of input, faults in that many pages
 *   tick    wakes every 20 ms                     and prints "done"
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t named;

static void fault_in(long pages)
{
    static _Thread_local volatile char *page;

    if (!page)
        page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (pages-- > 0) {
        *page = 1;
        madvise((void *)page, 1, MADV_DONTNEED);
    }
}

static void fork_one(void)
{
    if (fork() == 0) {
        prctl(PR_SET_NAME, "shortlived");
        fault_in(500);
        _exit(0);
    }
    wait(NULL);
}

static void *play(void *argument)
{
    const char *role = argument;
    char line[32];

    prctl(PR_SET_NAME, strchr(role, '=') + 1);
    pthread_barrier_wait(&named);
    while (strncmp(role, "bursts=", 7) == 0 && fgets(line, sizeof line, stdin)) {
        fault_in(atol(line));
        puts("done");
        fflush(stdout);
    }
    for (;;) {
        if (strncmp(role, "faults=", 7) == 0)
            fault_in(1000);
        if (strncmp(role, "forks=", 6) == 0)
            fork_one();
        usleep(strncmp(role, "naps=", 5) == 0 ? 200 : 20000);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    pthread_barrier_init(&named, NULL, (unsigned)argc);
    for (int i = 1; i < argc; i++)
        if (!strchr(argv[i], '=') || pthread_create(&thread, NULL, play, argv[i]) != 0)
            return 2;
    pthread_barrier_wait(&named);
    puts("ready");
    fflush(stdout);
    pause();
}
