/* What unwinding needs to know of an instruction set. Registers go by their DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_REGISTERS = 33,
    SYSCALL_ARGUMENTS = 6,
};

struct architecture {
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t register_count;
    const uint8_t *sample_bits; /* each register's bit in sample_regs_user */
    uint8_t sp, fp, pc;
    uint8_t link; /* where a call leaves the return address; `pc` if on the stack */
    uint8_t syscall_arguments[SYSCALL_ARGUMENTS]; /* of a native one */
    uint64_t address_mask;                        /* takes off what signs a pointer */
};

/* By the name that uname gives, and the ABI in a sample. NULL if its stacks cannot be unwound. */
const struct architecture *architecture_find(const char *name, uint64_t sample_abi);

/* This program's own, or NULL. */
const struct architecture *architecture_native(void);

/* The value for sample_regs_user. */
uint64_t architecture_sample_mask(const struct architecture *architecture);

static inline bool has_link_register(const struct architecture *architecture)
{
    return architecture->link != architecture->pc;
}
