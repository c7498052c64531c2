/* A thread's registers in one frame, and the copy of its stack. Neither can be trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/perf_data/cursor.h"
#include "profile/unwind/architecture.h"

struct registers {
    uint64_t known; /* a bit for each */
    uint64_t values[MAX_REGISTERS];
};

struct thread_state {
    const struct architecture *architecture;
    struct registers registers;
    uint64_t stack_address; /* of the copy's first byte */
    struct cursor stack;
};

static inline bool register_get(const struct registers *registers, uint64_t number, uint64_t *out)
{
    if (number >= MAX_REGISTERS || !(registers->known >> number & 1))
        return false;
    *out = registers->values[number];
    return true;
}

static inline void register_set(struct registers *registers, uint8_t number, uint64_t value)
{
    registers->known |= UINT64_C(1) << number;
    registers->values[number] = value;
}

/* Leaves `out` alone if the word is not in the copy. */
static inline bool stack_read(const struct thread_state *state, uint64_t address, uint64_t *out)
{
    struct cursor stack = state->stack;

    cursor_take(&stack, address - state->stack_address);
    const uint64_t word =
        state->architecture->word_size == sizeof word ? cursor_u64(&stack) : cursor_u32(&stack);
    if (!stack.overrun)
        *out = word;
    return !stack.overrun;
}
