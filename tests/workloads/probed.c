/* probed [wait]: calls functions and passes USDT probes a known number of times. With an argument,
 * it does that once for each line of its input. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CALLS = 12345,
    CHILDREN = 3,
    CALLS_IN_CHILD = 100,
    CALLS_IN_THREAD = 45,
};

/* The note that <sys/sdt.h> would make. */
#define USDT(name, semaphore)                                                                      \
    __asm__ volatile("990: " NOP "\n"                                                              \
                     ".pushsection .note.stapsdt, \"\", \"note\"\n"                                \
                     ".balign 4\n"                                                                 \
                     ".4byte 8, 992f - 991f, 3\n"                                                  \
                     ".asciz \"stapsdt\"\n"                                                        \
                     "991: .8byte 990b, 0, " semaphore "\n"                                        \
                     ".asciz \"shop\", \"" name "\", \"\"\n"                                       \
                     "992: .balign 4\n"                                                            \
                     ".popsection")
#ifdef __s390x__
#define NOP "nopr 0"
#else
#define NOP "nop"
#endif

__attribute__((section(".probes"))) volatile unsigned short guard;
volatile int sink;

void counted(void);

__attribute__((noinline)) void counted(void)
{
    sink++;
}

static void *call(void *times)
{
    for (long i = 0; i < (long)times; i++)
        counted();
    return NULL;
}

static void play(void)
{
    pthread_t thread;

    for (int i = 0; i < CHILDREN; i++) {
        const pid_t child = fork();

        if (child < 0)
            abort();
        if (child == 0) {
            call((void *)CALLS_IN_CHILD);
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
    if (pthread_create(&thread, NULL, call, (void *)CALLS_IN_THREAD) != 0)
        abort();
    pthread_join(thread, NULL);
    call((void *)12000);
    _Static_assert(12000 + CHILDREN * CALLS_IN_CHILD + CALLS_IN_THREAD == CALLS, "");

    for (volatile int i = 0; i < 100; i++)
        USDT("sale", "0");
    for (volatile int i = 0; i < 23; i++)
        USDT("sale", "0");
    for (volatile int i = 0; i < 7 && guard; i++)
        USDT("audit", "guard");
}

int main(int argc, char **argv)
{
    (void)argv;
    setlinebuf(stdout);
    if (argc < 2) {
        play();
        return 0;
    }
    for (puts("ready"); getchar() != EOF; printf("done, guard %d\n", guard))
        play();
    return 0;
}
