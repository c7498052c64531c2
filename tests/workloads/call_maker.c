/* call_maker ROLE: makes system calls whose number and outcome are known. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    GOOD_WRITES = 4321,
    BAD_WRITES = 77,
    BAD_FD = 99,
    SHORT_THREADS = 200,
    CALLS_EACH = 5,
};

static void must(int condition)
{
    if (!condition)
        abort();
}

static void writes(void)
{
    const int fd = open("/dev/null", O_WRONLY);

    for (int i = 0; i < GOOD_WRITES; i++)
        must(write(fd, "x", 1) == 1);
    for (int i = 0; i < BAD_WRITES; i++)
        must(write(BAD_FD, "x", 1) < 0);
}

static void *ask_for_parent(void *unused)
{
    for (int i = 0; i < CALLS_EACH; i++)
        getppid();
    return unused;
}

static void threads(void)
{
    for (int i = 0; i < SHORT_THREADS; i++) {
        pthread_t thread;

        must(pthread_create(&thread, NULL, ask_for_parent, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

static void forks(void)
{
    for (int i = 0; i < CALLS_EACH; i++)
        if (fork() == 0)
            _exit(0);
    while (wait(NULL) > 0)
        continue;
}

/* 20 is getpid in the 32-bit table, and writev in the other. */
static void compat(void)
{
#ifdef __x86_64__
    for (int i = 0; i < CALLS_EACH; i++) {
        long number = 20;

        __asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
    }
#endif
}

static int ends[2];

static void fill_pipe(int number)
{
    (void)number;
    must(write(ends[1], "x", 1) == 1);
}

static void *interrupt_reader(void *unused)
{
    char text[32] = "";

    for (long number = -1; number != SYS_readv; sched_yield()) {
        FILE *file = fopen("/proc/self/syscall", "r");

        must(file && fgets(text, sizeof text, file) && fclose(file) == 0);
        number = strtol(text, NULL, 10);
    }
    syscall(SYS_tgkill, getpid(), getpid(), SIGUSR1);
    return unused;
}

static long read_through_signal(int flags)
{
    char byte;
    pthread_t thread;

    must(pipe(ends) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = fill_pipe, .sa_flags = flags}, NULL);
    must(pthread_create(&thread, NULL, interrupt_reader, NULL) == 0);

    const long got = readv(ends[0], &(struct iovec){&byte, 1}, 1);
    pthread_join(thread, NULL);
    return got;
}

static void restarted(void)
{
    must(read_through_signal(SA_RESTART) == 1);
}

static void interrupted(void)
{
    must(read_through_signal(0) < 0);
}

static void denied(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    ask_for_parent(NULL);
}

static void strange(void)
{
    syscall(1000);
    syscall(123456);
}

static void *wait_for_input(void *unused)
{
    char byte;

    prctl(PR_SET_NAME, "waiter");
    must(write(STDOUT_FILENO, "ready\n", 6) == 6);
    must(read(STDIN_FILENO, &byte, 1) >= 0);
    return unused;
}

static void flood(void)
{
    pthread_t thread;

    must(pthread_create(&thread, NULL, wait_for_input, NULL) == 0);
    for (;; usleep(1000))
        for (int i = 0; i < 100; i++)
            must(open("/no/such/file", O_RDONLY) < 0);
}

/* Prints the nanoseconds that a call takes, in the best of several runs. */
static void timed(void)
{
    double best = 1e9;

    for (int run = 0; run < 20; run++) {
        const int calls = 5000;
        struct timespec start;
        struct timespec end;

        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < calls; i++)
            getppid();
        clock_gettime(CLOCK_MONOTONIC, &end);

        const double each =
            ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
            calls;
        best = each < best ? each : best;
    }
    printf("%.1f\n", best);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } roles[] = {
        {"writes", writes}, {"threads", threads},     {"forks", forks},
        {"compat", compat}, {"restarted", restarted}, {"interrupted", interrupted},
        {"denied", denied}, {"strange", strange},     {"flood", flood},
        {"timed", timed},
    };

    for (size_t i = 0; argc == 2 && i < sizeof roles / sizeof *roles; i++) {
        if (strcmp(argv[1], roles[i].name) == 0) {
            roles[i].play();
            return 0;
        }
    }
    return 2;
}
