/* Takes page faults at the ends of 4,096 different call stacks, 5 to 20 deep, through 64 functions.
 * Prints the CPU time that it used, in seconds.
 *
 * usage: call_maze FAULTS */
/* build-flags: -fno-optimize-sibling-calls */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGES = 256,
    STACKS = 4096,
};

typedef void step(uint64_t path, int depth, volatile char *page);

#define FOUR(each, n)    each(n##0) each(n##1) each(n##2) each(n##3)
#define SIXTEEN(each, n) FOUR(each, n##0) FOUR(each, n##1) FOUR(each, n##2) FOUR(each, n##3)
#define ALL(each)        SIXTEEN(each, 0) SIXTEEN(each, 1) SIXTEEN(each, 2) SIXTEEN(each, 3)
#define DECLARE(n)       static step room_##n;
#define LIST(n)          room_##n,
#define DEFINE(n)                                                                                  \
    static void room_##n(uint64_t path, int depth, volatile char *page)                            \
    {                                                                                              \
        if (depth)                                                                                 \
            rooms[path >> 58](path * 0x9e3779b97f4a7c15, depth - 1, page);                         \
        *page = 1;                                                                                 \
    }

ALL(DECLARE)
static step *const rooms[] = {ALL(LIST)};
ALL(DEFINE)

int main(int argc, char *argv[])
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *region =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (argc != 2 || region == MAP_FAILED)
        return 1;
    madvise(region, PAGES * page, MADV_NOHUGEPAGE);
    for (uint64_t i = 0, faults = strtoull(argv[1], NULL, 10); i < faults; i++) {
        if (i % PAGES == 0)
            madvise(region, PAGES * page, MADV_DONTNEED);
        rooms[0](i % STACKS * 0x9e3779b97f4a7c15, 4 + (int)(i % 16), region + i % PAGES * page);
    }
    printf("%f\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
