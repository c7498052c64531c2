/* Writes to 1 MiB, which is too little for a huge page. It has no loader and no start-up code,
 * whose faults vary with the page cache. So without address randomisation every run has the same
 * faults.
 */
/* build-flags: -static -nostartfiles -fno-stack-protector -Wl,--entry=begin */
#include <stddef.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096
};

static volatile char region[1 << 20];

_Noreturn void begin(void)
{
    for (size_t at = 0; at < sizeof region; at += SMALLEST_PAGE)
        region[at] = 1;
    _exit(0);
}
