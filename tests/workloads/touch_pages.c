/* Faults in some pages of a region, page N of them N times. Prints the region's bounds, and then
 * the address and the number of faults of each of those pages. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 40,
    STRIDE = 7,
    OFFSET = 200,
};

int main(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *region =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (region == MAP_FAILED)
        return 1;
    madvise(region, PAGES * page, MADV_NOHUGEPAGE);
    printf("%p %p\n", (void *)region, (void *)(region + PAGES * page));
    for (size_t n = STRIDE; n < PAGES; n += STRIDE) {
        for (size_t i = 0; i < n; i++) {
            ((volatile char *)region)[n * page + OFFSET] = 1;
            madvise(region + n * page, page, MADV_DONTNEED);
        }
        printf("%p %zu\n", (void *)(region + n * page), n);
    }
    return 0;
}
