/* Operands are printed side by side as they come. An operation then puts its own text between and
 * around them, so no recursion is needed however the steps nest. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "frame/formula/formula_lexer.h"

struct printed {
    size_t start;
    enum precedence precedence;
};

static void insert(struct buffer *out, size_t at, const char *text)
{
    const size_t length = strlen(text);
    const size_t tail = out->length - at;

    buffer_fill(out, ' ', length);
    if (out->failed || !length)
        return;
    memmove(out->data + at + length, out->data + at, tail);
    memcpy(out->data + at, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
}

/* With the fewest digits that read back as the same number. */
static void put_number(struct buffer *out, double number)
{
    char text[32] = "NaN";

    for (int digits = DBL_DIG; !isnan(number) && digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    buffer_puts(out, text);
}

static void put_operand(struct buffer *out, const struct step *step)
{
    const struct operation_info *info = &operations[step->op];

    buffer_puts(out, info->spelling);
    if (info->notation == NOTATION_QUERY)
        buffer_putc(out, '(');
    if (step->op == OP_NUMBER)
        put_number(out, step->number);
    else if (step->op == OP_LITERAL)
        buffer_puts(out, step->name);
    else if (step->name)
        lexer_put_name(out, step->name);
    if (info->notation == NOTATION_QUERY)
        buffer_putc(out, ')');
}

static bool needs_parentheses(enum operation op, unsigned place, enum precedence operand)
{
    const struct operation_info *info = &operations[op];

    if (info->notation == NOTATION_CALL)
        return false;
    if (op == OP_IF)
        return place < 2 && operand == BINDS_IF;
    return place ? operand <= info->precedence : operand < info->precedence;
}

static void insert_before_operand(struct buffer *out, size_t at, enum operation op, unsigned place)
{
    const struct operation_info *info = &operations[op];
    char text[32] = "";

    if (info->notation == NOTATION_CALL)
        snprintf(text, sizeof text, "%s%s", place ? "," : info->spelling, place ? " " : "(");
    else if (op == OP_NEGATE)
        strcpy(text, "-");
    else if (place)
        snprintf(text, sizeof text, " %s ", place == 2 ? "else" : info->spelling);
    insert(out, at, text);
}

/* From the right, so that the operands still to be done stay where they are. */
static void put_operation(struct buffer *out, enum operation op, const struct printed *operands)
{
    size_t end = out->length;

    if (operations[op].notation == NOTATION_CALL)
        buffer_putc(out, ')');
    for (unsigned place = operations[op].operands; place--; end = operands[place].start) {
        if (needs_parentheses(op, place, operands[place].precedence)) {
            insert(out, end, ")");
            insert(out, operands[place].start, "(");
        }
        insert_before_operand(out, operands[place].start, op, place);
    }
}

void formula_print(const step_list *steps, struct buffer *out)
{
    struct printed *stack = calloc(steps->count + 1, sizeof *stack);
    size_t height = 0;

    out->failed |= !stack;
    for (size_t i = 0; i < steps->count && stack && !out->failed; i++) {
        const struct step *step = &steps->items[i];
        const struct operation_info *info = &operations[step->op];

        height -= info->operands;
        if (info->operands) {
            put_operation(out, step->op, &stack[height]);
        } else {
            stack[height].start = out->length;
            put_operand(out, step);
        }
        stack[height++].precedence = info->precedence;
    }
    free(stack);
}
