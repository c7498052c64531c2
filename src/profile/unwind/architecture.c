#include "profile/unwind/architecture.h"

#include <elf.h>
#include <linux/perf_event.h>
#include <string.h>

/* The bits are those of each architecture's asm/perf_regs.h. */
static const struct architecture x86_64 = {
    .elf_machine = EM_X86_64,
    .syscall_arguments = {5, 4, 1, 10, 8, 9},
    .word_size = 8,
    .register_count = 17,
    .sample_bits = (const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .sp = 7,
    .fp = 6,
    .pc = 16,
    .link = 16,
    .address_mask = UINT64_MAX,
};

static const struct architecture x86_32 = {
    .elf_machine = EM_386,
    .word_size = 4,
    .register_count = 9,
    .sample_bits = (const uint8_t[]){0, 2, 3, 1, 7, 6, 4, 5, 8},
    .sp = 4,
    .fp = 5,
    .pc = 8,
    .link = 8,
    .address_mask = UINT32_MAX,
};

static const struct architecture arm64 = {
    .elf_machine = EM_AARCH64,
    .syscall_arguments = {0, 1, 2, 3, 4, 5},
    .word_size = 8,
    .register_count = 33,
    .sample_bits =
        (const uint8_t[]){0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                          17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
    .sp = 31,
    .fp = 29,
    .pc = 32,
    .link = 30,
    .address_mask = (UINT64_C(1) << 48) - 1,
};

const struct architecture *architecture_find(const char *name, uint64_t sample_abi)
{
    const bool wide = sample_abi == PERF_SAMPLE_REGS_ABI_64;

    if (strcmp(name, "x86_64") == 0)
        return wide ? &x86_64 : &x86_32;
    return wide && strcmp(name, "aarch64") == 0 ? &arm64 : NULL;
}

const struct architecture *architecture_native(void)
{
#if defined(__x86_64__)
    return &x86_64;
#elif defined(__AARCH64EL__)
    return &arm64;
#else
    return NULL;
#endif
}

uint64_t architecture_sample_mask(const struct architecture *architecture)
{
    uint64_t mask = 0;

    for (size_t i = 0; i < architecture->register_count; i++)
        mask |= UINT64_C(1) << architecture->sample_bits[i];
    return mask;
}
