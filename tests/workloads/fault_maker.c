/* Causes a known number of page faults. It prints "ready", and then obeys lines of input:
 *
 *     threads COUNT PAGES     short threads named "toucher", one after another
 *     processes COUNT PAGES   likewise; prints the faults that getrusage gives for them
 *     distinct COUNT PAGES    short threads, each with a name of its own
 *     stayers COUNT           starts threads that stay, named "stayer0"..., and prints their ids
 *     touch PAGES             stayer N touches (N + 1) * PAGES pages
 *     here PAGES              the main thread touches them
 *     user UID                its effective user changes
 *     name HEX                the last stayer takes this name
 *
 * Each line is answered with one that ends in "done". */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_STAYERS = 256
};

static struct stayer {
    pthread_t thread;
    sem_t go;
    pid_t tid;
} stayers[MOST_STAYERS];
static size_t stayer_count;
static sem_t finished;
static size_t pages;

static void touch(size_t count)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, count * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        exit(1);
    madvise(memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, count * page);
}

static void *touch_and_go(void *name)
{
    prctl(PR_SET_NAME, name ? name : "toucher");
    touch(pages);
    return NULL;
}

static void *stay(void *argument)
{
    struct stayer *self = argument;
    char name[32];

    snprintf(name, sizeof name, "stayer%td", self - stayers);
    prctl(PR_SET_NAME, name);
    self->tid = gettid();
    touch(1);
    while (sem_post(&finished) == 0 && sem_wait(&self->go) == 0)
        touch((size_t)(self - stayers + 1) * pages);
    return NULL;
}

static void run_threads(size_t count, bool distinct)
{
    for (pthread_t thread; count--;) {
        char name[32];

        snprintf(name, sizeof name, "toucher%zu", count);
        if (pthread_create(&thread, NULL, touch_and_go, distinct ? name : NULL) ||
            pthread_join(thread, NULL))
            exit(1);
    }
}

static void run_processes(size_t count)
{
    long faults = 0;

    for (struct rusage usage; count--;) {
        const pid_t child = fork();

        if (child == 0)
            _exit(touch_and_go(NULL) != NULL);
        if (wait4(child, NULL, 0, &usage) < 0)
            exit(1);
        faults += usage.ru_minflt + usage.ru_majflt;
    }
    printf("%ld ", faults);
}

static void add_stayers(size_t count)
{
    for (; count && stayer_count < MOST_STAYERS; count--) {
        struct stayer *stayer = &stayers[stayer_count++];

        sem_init(&stayer->go, 0, 0);
        if (pthread_create(&stayer->thread, NULL, stay, stayer))
            exit(1);
        sem_wait(&finished);
        printf("%d ", stayer->tid);
    }
}

static void wake_stayers(void)
{
    for (size_t i = 0; i < stayer_count; i++) {
        sem_post(&stayers[i].go);
        sem_wait(&finished);
    }
}

static void rename_last(const char *hex)
{
    char name[16] = "";

    for (size_t i = 0; i < sizeof name - 1 && hex[2 * i] > ' '; i++)
        name[i] = (char)strtol((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    pthread_setname_np(stayers[stayer_count - 1].thread, name);
}

int main(void)
{
    char line[128];

    sem_init(&finished, 0, 0);
    setlinebuf(stdout);
    puts("ready");
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line + strcspn(line, " ");
        const char *argument = rest + 1;
        const size_t count = strtoul(rest, &rest, 10);

        pages = *rest == ' ' ? strtoul(rest, NULL, 10) : count;
        if (strncmp(line, "threads", 7) == 0)
            run_threads(count, false);
        else if (strncmp(line, "distinct", 8) == 0)
            run_threads(count, true);
        else if (strncmp(line, "processes", 9) == 0)
            run_processes(count);
        else if (strncmp(line, "stayers", 7) == 0)
            add_stayers(count);
        else if (strncmp(line, "touch", 5) == 0)
            wake_stayers();
        else if (strncmp(line, "here", 4) == 0)
            touch(count);
        else if (strncmp(line, "user", 4) == 0 && (seteuid(0) || seteuid((uid_t)count)))
            return 1;
        else if (strncmp(line, "name", 4) == 0)
            rename_last(argument);
        puts("done");
    }
    return 0;
}
