/* Loads a BPF program that only computes, says "ready", and runs it when a line comes. It is
 * attached to nothing, and goes with this process. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STEPS = 3000
};

int main(void)
{
    static struct bpf_insn code[STEPS + 2] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 3}};
    static union bpf_attr load = {
        .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = STEPS + 2, .prog_name = "burn"};
    static union bpf_attr run;
    static char packet[64];

    for (int i = 1; i <= STEPS; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 7};
    code[STEPS + 1].code = BPF_JMP | BPF_EXIT;
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "MIT";

    const long fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    if (fd < 0 || puts("ready") < 0 || fflush(stdout) != 0 || getchar() == EOF)
        return 1;
    run.test.prog_fd = (uint32_t)fd;
    run.test.data_in = (uintptr_t)packet;
    run.test.data_size_in = sizeof packet;
    run.test.repeat = 30000;
    return syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) != 0;
}
