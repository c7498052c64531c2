/* spender HOW SECONDS [REAL-TIME PRIORITY]: spends that long in one way, and then prints the
 * kernel's account of itself: nanoseconds waited for a CPU, in user mode and in the kernel, and its
 * two kinds of switch. It stays until its stdin ends, so that /proc still has it.
 *
 *   spin    runs                            bursts  runs for 100 us and sleeps for 200
 *   block   waits for a vfork child         blocks  the same, for 2 ms at a time
 *   sleep   sleeps                          modes   runs, in the kernel for about half of the time
 *   wake    sleeps, and then runs for good */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void spin(double seconds)
{
    for (const double end = now() + seconds; now() < end;)
        for (volatile int i = 0; i < 1000; i++) {
        }
}

static void rest(double seconds)
{
    const time_t whole = (time_t)seconds;

    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

static int hold_parent(void *seconds)
{
    prctl(PR_SET_NAME, "holder");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    rest(*(double *)seconds);
    return 0;
}

static void block(double seconds)
{
    static char stack[1 << 16] __attribute__((aligned(16)));

    waitpid(clone(hold_parent, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &seconds),
            NULL, 0);
}

static void burst(double seconds)
{
    (void)seconds;
    spin(100e-6);
    rest(200e-6);
}

static void block_briefly(double seconds)
{
    (void)seconds;
    block(2e-3);
}

static void use_both_modes(double seconds)
{
    static char bytes[1 << 20];
    const int zeroes = open("/dev/zero", O_RDONLY | O_CLOEXEC);

    (void)seconds;
    for (const double end = now() + 0.02; now() < end && read(zeroes, bytes, sizeof bytes) > 0;) {
    }
    close(zeroes);
    spin(0.02);
}

static void wake(double seconds)
{
    rest(seconds);
    spin(1e6);
}

static double nanoseconds(struct timeval time)
{
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

static void print_account(void)
{
    FILE *file = fopen("/proc/self/schedstat", "re");
    char line[128] = "0 0";
    struct rusage usage;

    if (!file || !fgets(line, sizeof line, file))
        exit(1);
    fclose(file);
    getrusage(RUSAGE_SELF, &usage);
    printf("%llu %.0f %.0f %ld %ld\n", strtoull(strchr(line, ' '), NULL, 10),
           nanoseconds(usage.ru_utime), nanoseconds(usage.ru_stime), usage.ru_nvcsw,
           usage.ru_nivcsw);
    fflush(stdout);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*step)(double seconds);
    } ways[] = {
        {"spin", spin},  {"bursts", burst},         {"block", block}, {"blocks", block_briefly},
        {"sleep", rest}, {"modes", use_both_modes}, {"wake", wake},
    };

    if (count == 4 &&
        sched_setscheduler(0, SCHED_FIFO,
                           &(struct sched_param){(int)strtol(arguments[3], NULL, 10)}) != 0)
        return 1;
    for (size_t i = 0; count >= 3 && i < sizeof ways / sizeof *ways; i++) {
        const double seconds = strtod(arguments[2], NULL);

        if (strcmp(arguments[1], ways[i].name) != 0)
            continue;
        prctl(PR_SET_NAME, ways[i].name);
        for (const double end = now() + seconds; now() < end;)
            ways[i].step(seconds);
        print_account();
        while (getchar() != EOF) {
        }
        return 0;
    }
    return 2;
}
