/* The kernel tells of a new BPF program only those who watch the task that loads it. */
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "profile/perf_data/append.h"
#include "profile/record/describe.h"

enum {
    MAX_FUNCTIONS = 256 /* the verifier's limit */
};

static int ask_kernel(enum bpf_cmd command, union bpf_attr *request)
{
    return (int)syscall(SYS_bpf, command, request, sizeof *request);
}

static void describe_program(int fd, struct buffer *out)
{
    uint64_t starts[MAX_FUNCTIONS] = {0};
    uint32_t sizes[MAX_FUNCTIONS] = {0};
    uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE] = {0};
    struct bpf_prog_info info = {
        .nr_jited_ksyms = MAX_FUNCTIONS,
        .jited_ksyms = (uintptr_t)starts,
        .nr_jited_func_lens = MAX_FUNCTIONS,
        .jited_func_lens = (uintptr_t)sizes,
        .nr_prog_tags = MAX_FUNCTIONS,
        .prog_tags = (uintptr_t)tags,
    };
    union bpf_attr request;

    memset(&request, 0, sizeof request);
    request.info.bpf_fd = (uint32_t)fd;
    request.info.info_len = sizeof info;
    request.info.info = (uintptr_t)&info;
    if (ask_kernel(BPF_OBJ_GET_INFO_BY_FD, &request) != 0)
        return;
    for (size_t i = 0; i < MAX_FUNCTIONS && starts[i] && sizes[i]; i++) {
        const struct build_id tag = build_id_from(tags[i], sizeof tags[i]);
        char name[96];

        snprintf(name, sizeof name, "bpf_prog_%s%s%.*s", build_id_format(&tag).text,
                 *info.name ? "_" : "", (int)sizeof info.name, info.name);
        append_bpf_symbol(out, starts[i], sizes[i], name);
    }
}

void describe_bpf_programs(uint32_t *last_id, struct buffer *out)
{
    for (;;) {
        union bpf_attr request;

        memset(&request, 0, sizeof request);
        request.start_id = *last_id;
        if (ask_kernel(BPF_PROG_GET_NEXT_ID, &request) != 0)
            return;
        request.prog_id = *last_id = request.next_id;
        request.next_id = 0;

        AUTO(file_close) int fd = ask_kernel(BPF_PROG_GET_FD_BY_ID, &request);
        if (fd >= 0)
            describe_program(fd, out);
    }
}
