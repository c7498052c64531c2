#include "countertop/frame/formula.h"

#include <math.h>

const struct operation_info operations[OP_COUNT] = {
    [OP_NUMBER] = {"", NOTATION_OTHER, BINDS_TIGHTEST, 0},
    [OP_NAME] = {"", NOTATION_OTHER, BINDS_TIGHTEST, 0},
    [OP_DURATION] = {"duration_time", NOTATION_OTHER, BINDS_TIGHTEST, 0},
    [OP_TIME_ENABLED] = {"time_enabled", NOTATION_QUERY, BINDS_TIGHTEST, 0},
    [OP_LITERAL] = {"#", NOTATION_OTHER, BINDS_TIGHTEST, 0},
    [OP_HAS_EVENT] = {"has_event", NOTATION_QUERY, BINDS_TIGHTEST, 0},
    [OP_SOURCE_COUNT] = {"source_count", NOTATION_QUERY, BINDS_TIGHTEST, 0},
    [OP_SCALE_OF] = {"scale_of", NOTATION_QUERY, BINDS_TIGHTEST, 0},
    [OP_CPU_MATCHES] = {"strcmp_cpuid_str", NOTATION_QUERY, BINDS_TIGHTEST, 0},
    [OP_SOCKET] = {"socket", NOTATION_CALL, BINDS_TIGHTEST, 1},
    [OP_EACH_SOCKET] = {"each_socket", NOTATION_CALL, BINDS_TIGHTEST, 1},
    [OP_RATE] = {"rate", NOTATION_CALL, BINDS_TIGHTEST, 1},
    [OP_IF] = {"if", NOTATION_OTHER, BINDS_IF, 3},
    [OP_NEGATE] = {"-", NOTATION_OTHER, BINDS_SIGN, 1},
    [OP_OR] = {"|", NOTATION_INFIX, BINDS_OR, 2},
    [OP_XOR] = {"^", NOTATION_INFIX, BINDS_XOR, 2},
    [OP_AND] = {"&", NOTATION_INFIX, BINDS_AND, 2},
    [OP_LESS] = {"<", NOTATION_INFIX, BINDS_COMPARISON, 2},
    [OP_GREATER] = {">", NOTATION_INFIX, BINDS_COMPARISON, 2},
    [OP_ADD] = {"+", NOTATION_INFIX, BINDS_SUM, 2},
    [OP_SUBTRACT] = {"-", NOTATION_INFIX, BINDS_SUM, 2},
    [OP_MULTIPLY] = {"*", NOTATION_INFIX, BINDS_PRODUCT, 2},
    [OP_DIVIDE] = {"/", NOTATION_INFIX, BINDS_PRODUCT, 2},
    [OP_REMAINDER] = {"%", NOTATION_INFIX, BINDS_PRODUCT, 2},
    [OP_MIN] = {"min", NOTATION_CALL, BINDS_TIGHTEST, 2},
    [OP_MAX] = {"max", NOTATION_CALL, BINDS_TIGHTEST, 2},
    [OP_RATIO] = {"d_ratio", NOTATION_CALL, BINDS_TIGHTEST, 2},
};

double formula_calculate(enum operation op, double left, double right)
{
    if (isnan(left) || isnan(right))
        return NAN;
    switch (op) {
    case OP_OR:
        return left != 0 || right != 0;
    case OP_XOR:
        return (left != 0) != (right != 0);
    case OP_AND:
        return left != 0 && right != 0;
    case OP_LESS:
        return left < right;
    case OP_GREATER:
        return left > right;
    case OP_ADD:
        return left + right;
    case OP_SUBTRACT:
        return left - right;
    case OP_MULTIPLY:
        return left * right;
    case OP_DIVIDE:
        return right == 0 ? NAN : left / right;
    case OP_REMAINDER:
        return fmod(trunc(left), trunc(right));
    case OP_MIN:
        return MIN(left, right);
    case OP_MAX:
        return MAX(left, right);
    case OP_RATIO:
        return right == 0 ? 0 : left / right;
    default:
        return NAN;
    }
}

bool formula_append(step_list *steps, struct step step, struct error *err)
{
    if (steps->count == MAX_FORMULA_STEPS)
        return error_usage(err, "a formula may have at most %d operands and operators",
                           MAX_FORMULA_STEPS);
    step.first = (uint32_t)steps->count;
    for (unsigned i = 0; i < operations[step.op].operands; i++)
        step.first = steps->items[step.first - 1].first;
    return VECTOR_PUSH(steps, step) || error_no_memory(err);
}

/* Replaces the last operation, and its operands, with the one operand that ends at `last`. */
static void keep_operand(step_list *steps, uint32_t last)
{
    const uint32_t from = steps->items[last].first;
    const uint32_t shift = from - steps->items[steps->count - 1].first;

    for (uint32_t i = from; shift && i <= last; i++) {
        steps->items[i - shift] = steps->items[i];
        steps->items[i - shift].first -= shift;
    }
    steps->count = last - shift + 1;
}

static void fold_if(step_list *steps)
{
    const uint32_t otherwise = (uint32_t)steps->count - 2;
    const uint32_t condition = steps->items[otherwise].first - 1;
    const struct step *test = &steps->items[condition];

    if (test->op == OP_NUMBER && !isnan(test->number))
        keep_operand(steps, test->number != 0 ? condition - 1 : otherwise);
}

void formula_fold(step_list *steps)
{
    const struct step last = steps->items[steps->count - 1];
    struct step *operand = &steps->items[last.first];

    if (last.op == OP_IF)
        fold_if(steps);
    if (last.op <= OP_IF)
        return;

    /* A machine-wide number may yet be divided among sockets, unless it is only being tested. */
    const bool tests = last.op >= OP_OR && last.op <= OP_GREATER;
    for (size_t i = 0; i < operations[last.op].operands; i++) {
        const struct step *step = &steps->items[steps->count - 2 - i];

        if (step->op != OP_NUMBER || (step->machine_wide && !tests))
            return;
    }

    const double result = last.op == OP_NEGATE
                              ? -operand[0].number
                              : formula_calculate(last.op, operand[0].number, operand[1].number);
    if (isfinite(result)) {
        *operand = (struct step){.op = OP_NUMBER, .first = last.first, .number = result};
        steps->count = last.first + 1;
    }
}
