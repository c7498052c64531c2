/* The words of a formula. Only its parser and printer use this. */
#pragma once

#include "countertop/frame/formula.h"

enum token_kind {
    TOKEN_END,
    TOKEN_OPERAND, /* a whole step: a number, a name, a literal, or a query with its argument */
    TOKEN_INFIX,
    TOKEN_CALL, /* a function's name and its opening parenthesis */
    TOKEN_IF,
    TOKEN_ELSE,
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_COMMA,
};

struct lexer {
    const char *text;
    const char *next;
    const struct name_oracle *oracle;
    struct arena *arena;
    struct error *err;

    const char *start; /* these three describe the token that was read last */
    enum token_kind kind;
    struct step step;
};

bool lexer_advance(struct lexer *lexer);

/* Reports a problem at the last token, and returns false. */
bool lexer_fail(const struct lexer *lexer, const char *problem);

/* Appends a name, escaped so that it reads back as that name. */
void lexer_put_name(struct buffer *out, const char *name);
