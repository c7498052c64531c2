#include "profile/unwind/expression.h"

#include <dwarf.h>

#include "countertop/base/macros.h"

struct operands {
    uint64_t values[16];
    size_t count;
    bool failed;
};

static void push(struct operands *operands, uint64_t value)
{
    if (operands->count < COUNT_OF(operands->values))
        operands->values[operands->count++] = value;
    else
        operands->failed = true;
}

static uint64_t peek(struct operands *operands, uint64_t depth)
{
    if (depth < operands->count)
        return operands->values[operands->count - 1 - depth];
    operands->failed = true;
    return 0;
}

static uint64_t pop(struct operands *operands)
{
    const uint64_t value = peek(operands, 0);

    operands->count -= operands->count != 0;
    return value;
}

static uint64_t combine(struct operands *operands, uint8_t operator)
{
    const uint64_t right = pop(operands);
    const uint64_t left = pop(operands);

    switch (operator) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        operands->failed = true;
        return 0;
    }
}

static void push_register(struct operands *operands, const struct thread_state *state,
                          uint64_t number, uint64_t offset)
{
    uint64_t value = 0;

    operands->failed |= !register_get(&state->registers, number, &value);
    push(operands, value + offset);
}

static void apply(struct operands *operands, const Dwarf_Op *operation,
                  const struct thread_state *state, uint64_t cfa)
{
    const uint8_t atom = operation->atom;
    uint64_t word = 0;

    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        push(operands, (uint64_t)(atom - DW_OP_lit0));
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
        push(operands, operation->number);
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        push_register(operands, state, (uint64_t)(atom - DW_OP_breg0), operation->number);
    } else if (atom == DW_OP_bregx || atom == DW_OP_regx) {
        push_register(operands, state, operation->number,
                      atom == DW_OP_bregx ? operation->number2 : 0);
    } else if (atom == DW_OP_call_frame_cfa) {
        push(operands, cfa);
    } else if (atom == DW_OP_plus_uconst) {
        push(operands, pop(operands) + operation->number);
    } else if (atom == DW_OP_deref) {
        operands->failed |= !stack_read(state, pop(operands), &word);
        push(operands, word);
    } else if (atom == DW_OP_dup || atom == DW_OP_over) {
        push(operands, peek(operands, atom == DW_OP_over));
    } else if (atom == DW_OP_drop) {
        pop(operands);
    } else if (atom != DW_OP_stack_value && atom != DW_OP_nop) {
        push(operands, combine(operands, atom));
    }
}

bool expression_evaluate(struct expression expression, const struct thread_state *state,
                         uint64_t cfa, uint64_t *out)
{
    struct operands operands = {0};

    for (size_t i = 0; i < expression.count && !operands.failed; i++)
        apply(&operands, &expression.operations[i], state, cfa);
    *out = pop(&operands);
    return !operands.failed;
}
