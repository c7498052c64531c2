/* perf's metric expression language, as text and as a list of steps for a stack machine.
 * Logs store this text, so what parses today must mean the same in every later release. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/buffer.h"
#include "countertop/base/error.h"
#include "countertop/base/limits.h"
#include "countertop/base/vector.h"

enum __attribute__((packed)) operation {
    OP_NUMBER,
    OP_NAME,
    OP_DURATION,
    OP_TIME_ENABLED,

    /* Questions about the machine. They are answered before a formula is stored. */
    OP_LITERAL,
    OP_HAS_EVENT,
    OP_SOURCE_COUNT,
    OP_SCALE_OF,
    OP_CPU_MATCHES,

    /* These depend on the row, or on whether totals are shown. */
    OP_SOCKET,
    OP_EACH_SOCKET,
    OP_RATE,

    OP_IF, /* its operands stand as written: value, condition, other value */
    OP_NEGATE,
    OP_OR,
    OP_XOR,
    OP_AND,
    OP_LESS,
    OP_GREATER,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_MIN,
    OP_MAX,
    OP_RATIO,
    OP_COUNT,
};

enum __attribute__((packed)) precedence {
    BINDS_IF,
    BINDS_OR,
    BINDS_XOR,
    BINDS_AND,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_TIGHTEST,
};

enum __attribute__((packed)) notation {
    NOTATION_OTHER,
    NOTATION_INFIX,
    NOTATION_CALL,  /* f(formula, ...) */
    NOTATION_QUERY, /* f(name) */
};

struct operation_info {
    const char *spelling;
    enum notation notation;
    enum precedence precedence;
    uint8_t operands;
};

extern const struct operation_info operations[OP_COUNT];

enum {
    MAX_FORMULA_STEPS = 1 << 16,
    MAX_SCHEMA_STEPS = 1 << 18, /* of all its formulas together */
    /* Each level of nesting may leave an operand waiting at every precedence, and in a call. */
    MAX_FORMULA_STACK = (MAX_FORMULA_DEPTH + 1) * (BINDS_TIGHTEST + 2),
};

struct step {
    enum operation op;
    bool machine_wide; /* a number that counts something over all sockets */
    uint32_t first;    /* where the steps that make its operands begin */
    double number;
    const char *name; /* of a name, a literal or a query, without escapes */
};

/* Operands come before their operation, so the last step gives the result. Zeroed, it is empty. */
typedef VECTOR(struct step) step_list;

/* perf reads cache-misses as a subtraction. This lets a parser ask whether it is a name instead. */
struct name_oracle {
    bool (*knows)(const char *name, void *context);
    void *context;
};

/* Fills an empty list, which the caller frees whatever the result. Names are put in `arena`.
 * `oracle` may be NULL. */
bool formula_parse(const char *text, const struct name_oracle *oracle, struct arena *arena,
                   step_list *out, struct error *err);

/* Appends text that parses, with no oracle, to the same steps. */
void formula_print(const step_list *steps, struct buffer *out);

/* Appends a step, whose operands are already there, and sets its `first`. */
bool formula_append(step_list *steps, struct step step, struct error *err);

/* Works the last step out if its operands are numbers. Of an `if` whose condition is a number,
 * keeps only the branch that is taken. */
void formula_fold(step_list *steps);

/* For OP_OR to OP_RATIO. NAN if there is no result. */
double formula_calculate(enum operation op, double left, double right);
