/* How to find the caller, for each instruction of a file. libdw works a rule out of .eh_frame, and
 * it is kept in a form that is quick to apply. */
#pragma once

#include "profile/unwind/expression.h"

enum rule_kind {
    RULE_NONE,   /* the file does not say */
    RULE_CALL,   /* an ordinary frame */
    RULE_SIGNAL, /* its caller was interrupted, and made no call */
    RULE_START,  /* the thread began here */
};

/* Where the caller's value of a register is: at `offset` from the CFA, unless there is an
 * expression. */
struct saved_register {
    uint8_t number;
    bool is_value; /* what is found is the value itself, not its address */
    int32_t offset;
    struct expression expression;
};

/* The CFA, or canonical frame address, is the caller's stack pointer. */
struct unwind_rule {
    enum rule_kind kind;
    uint8_t cfa_register;
    uint8_t return_register;
    uint8_t saved_count;
    int32_t cfa_offset;
    struct expression cfa_expression; /* in place of the register and the offset, unless empty */
    const struct saved_register *saved;
};

extern const struct unwind_rule no_rule;

struct unwind_table;

/* Reads what it needs of an ELF file, and closes `fd`. NULL when memory runs out. */
struct unwind_table *unwind_table_open(int fd, bool is_vdso);

/* Accepts NULL. */
void unwind_table_close(struct unwind_table *table);

/* The rule for an offset in the file, which lasts as long as the table. NULL when memory runs out.
 */
const struct unwind_rule *unwind_table_find(struct unwind_table *table,
                                            const struct architecture *architecture,
                                            uint64_t offset);
