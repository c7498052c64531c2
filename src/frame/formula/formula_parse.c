/* Precedence climbing. Only nesting recurses, and that has a limit; a long sum is a loop. */
#include "frame/formula/formula_lexer.h"

struct parser {
    struct lexer lexer;
    step_list *steps;
    unsigned depth;
};

typedef bool parse_function(struct parser *parser);
static parse_function parse_formula, parse_operand;

static bool emit(struct parser *parser, enum operation op)
{
    return formula_append(parser->steps, (struct step){.op = op}, parser->lexer.err);
}

static bool require(const struct parser *parser, enum token_kind kind, const char *problem)
{
    return parser->lexer.kind == kind || lexer_fail(&parser->lexer, problem);
}

/* Skips the current token, and parses what follows it one level deeper. */
static bool parse_nested(struct parser *parser, parse_function *parse)
{
    if (parser->depth == MAX_FORMULA_DEPTH)
        return error_usage(parser->lexer.err, "a formula may nest at most %d deep",
                           MAX_FORMULA_DEPTH);
    parser->depth++;

    const bool parsed = lexer_advance(&parser->lexer) && parse(parser);
    parser->depth--;
    return parsed;
}

static bool parse_arguments(struct parser *parser, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if ((i && !require(parser, TOKEN_COMMA, "expected ',' and another argument")) ||
            !parse_nested(parser, parse_formula))
            return false;
    return require(parser, TOKEN_CLOSE, "expected ')'") && lexer_advance(&parser->lexer);
}

static bool parse_operand(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    const struct step step = lexer->step;

    if (lexer->kind == TOKEN_OPERAND)
        return formula_append(parser->steps, step, lexer->err) && lexer_advance(lexer);
    if (lexer->kind == TOKEN_OPEN)
        return parse_arguments(parser, 1);
    if (lexer->kind == TOKEN_CALL)
        return parse_arguments(parser, operations[step.op].operands) && emit(parser, step.op);
    if (lexer->kind == TOKEN_INFIX && step.op == OP_SUBTRACT)
        return parse_nested(parser, parse_operand) && emit(parser, OP_NEGATE);
    return lexer_fail(lexer, "expected a number, a name or '('");
}

/* Operands, joined by operators that bind more tightly than `outer`. */
static bool parse_infix(struct parser *parser, enum precedence outer)
{
    struct lexer *lexer = &parser->lexer;

    if (!parse_operand(parser))
        return false;
    while (lexer->kind == TOKEN_INFIX && operations[lexer->step.op].precedence > outer) {
        const enum operation op = lexer->step.op;

        if (!lexer_advance(lexer) || !parse_infix(parser, operations[op].precedence) ||
            !emit(parser, op))
            return false;
    }
    return true;
}

static bool parse_formula(struct parser *parser)
{
    if (!parse_infix(parser, BINDS_IF))
        return false;
    if (parser->lexer.kind != TOKEN_IF)
        return true;
    return lexer_advance(&parser->lexer) && parse_infix(parser, BINDS_IF) &&
           require(parser, TOKEN_ELSE, "expected 'else'") && parse_nested(parser, parse_formula) &&
           emit(parser, OP_IF);
}

bool formula_parse(const char *text, const struct name_oracle *oracle, struct arena *arena,
                   step_list *out, struct error *err)
{
    struct parser parser = {
        .lexer = {.text = text, .next = text, .oracle = oracle, .arena = arena, .err = err},
        .steps = out,
    };

    return lexer_advance(&parser.lexer) && parse_formula(&parser) &&
           require(&parser, TOKEN_END, "expected an operator") &&
           (!arena->failed || error_no_memory(err));
}
