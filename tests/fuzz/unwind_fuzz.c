/* Any bytes as an ELF file, and the same bytes as the registers and the stack of a thread in it. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "profile/unwind/unwind.h"

enum {
    STARTS = 48,
    STACK = 0x10000,
};

struct subject {
    struct unwind_table *table;
    const struct architecture *architecture;
    size_t size;
};

/* libelf 0.188 loses one copy of a damaged table of section names. A missing elf_end() of ours
 * still shows in check-asan's recordings. */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "leak:libelf.so";
}

/* The file is mapped over and over, so that any number is a return address. */
static const struct unwind_rule *find_rule(void *context, uint64_t address)
{
    const struct subject *subject = context;

    return unwind_table_find(subject->table, subject->architecture, address % subject->size);
}

static void unwind_from(struct subject *subject, const uint8_t *data, uint64_t pc)
{
    static struct user_chain chain;
    const struct cursor bytes = {.at = (const char *)data, .left = subject->size};
    struct unwind_request request = {
        .state = {subject->architecture, .stack_address = STACK, .stack = bytes},
        .stack_goes_on = pc & 1,
        .frame_pointers = {.at = bytes.at, .left = bytes.left & ~(size_t)7},
        .find_rule = find_rule,
        .context = subject,
    };

    for (uint8_t number = 0; number < subject->architecture->register_count; number++)
        register_set(&request.state.registers, number,
                     STACK + 8U * data[(pc + number) % subject->size]);
    register_set(&request.state.registers, subject->architecture->pc, pc);
    unwind(&request, &chain);
    if (!chain.count || chain.addresses[0] != pc || chain.end >= STACK_UNCHECKED)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct architecture *const architectures[] = {
        architecture_find("x86_64", PERF_SAMPLE_REGS_ABI_64),
        architecture_find("x86_64", PERF_SAMPLE_REGS_ABI_32),
        architecture_find("aarch64", PERF_SAMPLE_REGS_ABI_64),
    };
    const int fd = memfd_create("code", MFD_CLOEXEC);

    if (write(fd, data, size) != (ssize_t)size)
        abort();

    struct subject subject = {unwind_table_open(fd, true), .size = size};
    for (size_t i = 0; size && i < 3 * STARTS; i++) {
        subject.architecture = architectures[i % 3];
        unwind_from(&subject, data, i / 3 * size / STARTS);
    }
    unwind_table_close(subject.table);
    return 0;
}
