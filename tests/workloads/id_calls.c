/* For each line of input, "SID PPID PGID", makes so many getsid, getppid and getpgid calls, mixed
 * and all on one CPU, and prints "done". */
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((noinline)) void make_calls(long sid, long ppid, long pgid)
{
    while (sid > 0 || ppid > 0 || pgid > 0) {
        if (sid-- > 0)
            syscall(SYS_getsid, 0);
        if (ppid-- > 0)
            syscall(SYS_getppid);
        if (pgid-- > 0)
            syscall(SYS_getpgid, 0);
    }
}

int main(void)
{
    cpu_set_t one;
    long sid, ppid, pgid;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0)
        return 1;
    puts("ready");
    fflush(stdout);
    while (scanf("%ld %ld %ld", &sid, &ppid, &pgid) == 3) {
        make_calls(sid, ppid, pgid);
        puts("done");
        fflush(stdout);
    }
    return 0;
}
