/* watched_word [COUNT]: writes one variable COUNT times; without COUNT, prints its address.
 * The address is the same in every run. */
/* build-flags: -fno-pie -no-pie */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* With a value, so that it lies in the file and the kernel need not clear it at exec. */
static volatile uint64_t word = 1;

int main(int argc, char *argv[])
{
    if (argc < 2)
        printf("%#lx\n", (unsigned long)&word);
    for (long left = argc < 2 ? 0 : atol(argv[1]); left > 0; left--)
        word = (uint64_t)left;
    return 0;
}
