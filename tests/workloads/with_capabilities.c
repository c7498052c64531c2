/* with_capabilities NUMBER,... COMMAND...: as root, runs a command as uid 65534 with just those
 * capabilities. For the guest, whose busybox cannot. */
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NOBODY = 65534
};

int main(int argc, char *argv[])
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3] = {0};
    unsigned long long wanted = 0;

    if (argc < 3)
        return 2;
    for (char *at = argv[1]; *at; at += *at == ',')
        wanted |= 1ULL << strtoul(at, &at, 10);
    for (int i = 0; i < _LINUX_CAPABILITY_U32S_3; i++)
        words[i].effective = words[i].permitted = words[i].inheritable = (__u32)(wanted >> 32 * i);
    if (prctl(PR_SET_KEEPCAPS, 1) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0 &&
        syscall(SYS_capset, &header, words) == 0) {
        for (unsigned long capability = 0; capability < 64; capability++)
            if (wanted >> capability & 1)
                prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0UL, 0UL);
        execvp(argv[2], argv + 2);
    }
    perror("with_capabilities");
    return 1;
}
