/* build-flags: -O2 -fomit-frame-pointer -fno-optimize-sibling-calls */
/* callers SHAPE SECONDS: spins under a stack of a known shape, built as distributions build. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noinline, noclone, used))
#endif

static double seconds;
static volatile int sink;

static double time_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) int goes_on(void)
{
    return time_on(CLOCK_THREAD_CPUTIME_ID) < seconds;
}

FRAME static void leaf(void)
{
    while (goes_on())
        for (int i = 0; i < 1000000; i++)
            sink++;
}

/* Its frame is found through an expression, not an offset. */
FRAME static void aligned(int size)
{
    _Alignas(256) volatile char fixed[256];
    volatile char varying[size];

    fixed[0] = varying[0] = 0;
    leaf();
    sink = fixed[0] + varying[0];
}

FRAME static int compare(const void *left, const void *right)
{
    aligned(100 + (left < right));
    return 0;
}

FRAME static void plain(void)
{
    qsort((int[]){1, 2}, 2, sizeof(int), compare);
}

FRAME static void *in_thread(void *unused)
{
    plain();
    return unused;
}

FRAME static void thread(void)
{
    pthread_t id;

    pthread_create(&id, NULL, in_thread, NULL);
    pthread_join(id, NULL);
}

/* Without a hardware access flag, a sample cannot read a page that the child has not touched yet.
 */
FRAME static void touch_stack(void)
{
    const char *const top = (const char *)getauxval(AT_RANDOM);

    for (const volatile char *byte = __builtin_frame_address(0); byte < top; byte += 64)
        (void)*byte;
}

FRAME static void forked(void)
{
    if (fork() == 0) {
        touch_stack();
        leaf();
    } else {
        wait(NULL);
    }
}

static volatile sig_atomic_t handled;

FRAME static void handler(int number)
{
    leaf();
    handled = number;
}

FRAME static void interrupted(void)
{
    while (!handled) {
    }
}

FRAME static void signalled(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
    timer_t timer;

    signal(SIGALRM, handler);
    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 5000000}, NULL);
    interrupted();
}

FRAME static void vdso(void)
{
    while (goes_on())
        for (int i = 0; i < 10000; i++)
            time_on(CLOCK_MONOTONIC_COARSE);
}

FRAME static void down(int depth)
{
    if (depth)
        down(depth - 1);
    else
        leaf();
    sink++;
}

FRAME static void deep(void)
{
    down(300);
}

FRAME static void deeper(void)
{
    down(1200);
}

FRAME static void large(void)
{
    volatile char room[40 << 10];

    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
    leaf();
    sink = room[0];
}

/* Calls leaf() from code that was made at run time, and has no unwind table. */
static inline __attribute__((always_inline)) void call_through(const void *code, size_t size)
{
    char *memory =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(memory, code, size);
    __builtin___clear_cache(memory, memory + size);
    ((void (*)(void (*)(void)))(void *)memory)(leaf);
}

#if defined(__aarch64__)
/* stp x29, x30, [sp, -48]!; mov x29, sp OR mov x29, 5; blr x0; ldp x29, x30, [sp], 48; ret */
static const uint32_t with_frame[] = {0xa9bd7bfd, 0x910003fd, 0xd63f0000, 0xa8c37bfd, 0xd65f03c0};
static const uint32_t without[] = {0xa9bd7bfd, 0xd28000bd, 0xd63f0000, 0xa8c37bfd, 0xd65f03c0};
#else
/* push rbp; mov rbp, rsp OR mov ebp, 5; call rdi; pop rbp; ret */
static const uint8_t with_frame[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
static const uint8_t without[] = {0x55, 0xbd, 5, 0, 0, 0, 0xff, 0xd7, 0x5d, 0xc3};
#endif

/* On arm64, distributions keep frame records, and the way out of a JIT's frame needs one. */
#if defined(__aarch64__)
__attribute__((optimize("no-omit-frame-pointer", "no-optimize-sibling-calls")))
#endif
FRAME static void
jit(void)
{
    call_through(with_frame, sizeof with_frame);
}

FRAME static void lone_jit(void)
{
    call_through(with_frame, sizeof with_frame);
}

FRAME static void bare_jit(void)
{
    call_through(without, sizeof without);
}

int main(int argc, char **argv)
{
#define SHAPE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {SHAPE(plain), SHAPE(thread),   SHAPE(forked),  SHAPE(signalled),
                  SHAPE(vdso),  SHAPE(deep),     SHAPE(deeper),  SHAPE(large),
                  SHAPE(jit),   SHAPE(bare_jit), SHAPE(lone_jit)};

    for (size_t i = 0; argc == 3 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) == 0) {
            seconds = time_on(CLOCK_THREAD_CPUTIME_ID) + atof(argv[2]);
            shapes[i].run();
            return 0;
        }
    }
    fputs("usage: callers SHAPE SECONDS\n", stderr);
    return 2;
}
