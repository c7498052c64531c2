/* Prints "prog ID" or "map ID" for each BPF program and map in the kernel. Needs root. */
#include <errno.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool list(const char *kind, enum bpf_cmd next)
{
    union bpf_attr attr;

    memset(&attr, 0, sizeof attr);
    for (; syscall(SYS_bpf, next, &attr, sizeof attr) == 0; attr.start_id = attr.next_id)
        printf("%s %u\n", kind, attr.next_id);
    return errno == ENOENT;
}

int main(void)
{
    return !(list("prog", BPF_PROG_GET_NEXT_ID) && list("map", BPF_MAP_GET_NEXT_ID));
}
