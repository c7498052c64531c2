#include "frame/formula/formula_lexer.h"

#include <math.h>

#include "countertop/base/macros.h"
#include "countertop/base/text.h"

#define DIGITS  "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define SPACES  " \t\r\n"

enum {
    MAX_HYPHENS = 6, /* in a name that is written without escapes */
    QUOTED_BYTES = 32,
};

static const struct keyword {
    const char *word;
    enum token_kind kind;
    struct step step;
} keywords[] = {
    {"if", TOKEN_IF, {0}},
    {"else", TOKEN_ELSE, {0}},
    {"NaN", TOKEN_OPERAND, {.op = OP_NUMBER, .number = NAN}},
    {"duration_time", TOKEN_OPERAND, {.op = OP_DURATION}},
};

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* Bytes outside ASCII are included, because escaping each would leave malformed UTF-8. */
static bool is_in_name(char byte)
{
    return (unsigned char)byte >= 0x80 || is_one_of(byte, LETTERS DIGITS ".:?");
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static const struct keyword *find_keyword(const char *text, size_t length)
{
    return ARRAY_FIND(keyword, keywords, is_word(text, length, keyword->word));
}

/* OP_COUNT if there is none. */
static enum operation find_operation(const char *text, size_t length)
{
    enum operation op = 0;

    while (op < OP_COUNT && (operations[op].notation == NOTATION_OTHER ||
                             !is_word(text, length, operations[op].spelling)))
        op++;
    return op;
}

bool lexer_fail(const struct lexer *lexer, const char *problem)
{
    char rest[QUOTED_BYTES];

    if (!*lexer->start)
        return error_usage(lexer->err, "%s at the end of the formula", problem);
    text_copy(rest, sizeof rest, lexer->start);
    return error_usage(lexer->err, "%s at column %td, '%s'", problem,
                       lexer->start - lexer->text + 1, rest);
}

/* Between the two @ of pmu@terms@, the punctuation of terms needs no escapes. */
static const char *name_end(const char *at)
{
    for (bool in_terms = false;; at++) {
        if (at[0] == '\\' && at[1])
            at++;
        else if (*at == '@')
            in_terms = !in_terms;
        else if (!is_in_name(*at) && !(in_terms && is_one_of(*at, "-,=")))
            return at;
    }
}

static const char *unescape(struct arena *arena, const char *from, const char *end)
{
    char *name = arena_array(arena, (size_t)(end - from) + 1, 1);

    for (char *to = name; to && from < end; from++)
        if (*from == '\\' && from + 1 < end)
            *to++ = *++from;
        else
            *to++ = (char)(*from == '@' ? '/' : *from);
    return name;
}

static bool take_named(struct lexer *lexer, enum operation op, const char *from, const char *end)
{
    lexer->kind = TOKEN_OPERAND;
    lexer->step = (struct step){.op = op, .name = unescape(lexer->arena, from, end)};
    lexer->next = end;
    return lexer->step.name || error_no_memory(lexer->err);
}

/* The end of the longest hyphenated name that the oracle knows. If it knows none, the whole run is
 * most likely one misspelt name. */
static const char *join_hyphens(const struct lexer *lexer, const char *end)
{
    const char *ends[MAX_HYPHENS + 1] = {end};
    size_t count = 0;

    for (; count < MAX_HYPHENS && *ends[count] == '-'; count++) {
        ends[count + 1] = name_end(ends[count] + 1);
        if (ends[count + 1] == ends[count] + 1)
            break;
    }
    for (size_t i = count + 1; count && i--;) {
        const char *name = unescape(lexer->arena, lexer->start, ends[i]);

        if (name && lexer->oracle->knows(name, lexer->oracle->context))
            return ends[i];
    }
    return ends[count];
}

/* The argument is all up to the matching parenthesis, since it may be a regular expression. */
static bool read_query(struct lexer *lexer, enum operation op, const char *argument)
{
    const char *from = argument + strspn(argument, SPACES);
    const char *end = from;
    const char *at = from;

    for (size_t open = 1; *at && (*at != ')' || --open); at++) {
        const bool blank = is_one_of(*at, SPACES);

        open += *at == '(';
        at += at[0] == '\\' && at[1];
        if (!blank)
            end = at + 1;
    }
    if (!*at || end == from)
        return lexer_fail(lexer, "expected a name and ')' after the function");
    if (!take_named(lexer, op, from, end))
        return false;
    lexer->next = at + 1;
    return true;
}

static bool read_function(struct lexer *lexer, const char *end, const char *arguments)
{
    const enum operation op = find_operation(lexer->start, (size_t)(end - lexer->start));

    if (op == OP_COUNT)
        return lexer_fail(lexer, "unknown function");
    if (operations[op].notation == NOTATION_QUERY)
        return read_query(lexer, op, arguments);
    lexer->kind = TOKEN_CALL;
    lexer->step = (struct step){.op = op};
    lexer->next = arguments;
    return true;
}

static bool read_word(struct lexer *lexer, const char *end)
{
    const struct keyword *keyword = find_keyword(lexer->start, (size_t)(end - lexer->start));
    const char *after = end + strspn(end, SPACES);

    if (keyword) {
        lexer->kind = keyword->kind;
        lexer->step = keyword->step;
        lexer->next = end;
        return true;
    }
    if (*after == '(')
        return read_function(lexer, end, after + 1);
    return take_named(lexer, OP_NAME, lexer->start, lexer->oracle ? join_hyphens(lexer, end) : end);
}

static bool read_number_or_word(struct lexer *lexer, const char *word_end)
{
    char *end = NULL;
    const double number = is_one_of(*lexer->start, DIGITS ".") ? strtod(lexer->start, &end) : 0;

    /* A name may start with a digit, as 4k_pages does. */
    if (!end || end < word_end)
        return read_word(lexer, word_end);
    if (!isfinite(number))
        return lexer_fail(lexer, "the number is too large");
    lexer->kind = TOKEN_OPERAND;
    lexer->step = (struct step){.op = OP_NUMBER, .number = number};
    lexer->next = end;
    return true;
}

static bool read_punctuation(struct lexer *lexer)
{
    lexer->next = lexer->start + 1;
    lexer->step = (struct step){.op = find_operation(lexer->start, 1)};
    if (lexer->step.op != OP_COUNT)
        lexer->kind = TOKEN_INFIX;
    else if (*lexer->start == '(')
        lexer->kind = TOKEN_OPEN;
    else if (*lexer->start == ')')
        lexer->kind = TOKEN_CLOSE;
    else if (*lexer->start == ',')
        lexer->kind = TOKEN_COMMA;
    else
        return lexer_fail(lexer, "unexpected character");
    return true;
}

bool lexer_advance(struct lexer *lexer)
{
    const char *start = lexer->next + strspn(lexer->next, SPACES);
    const char *end = name_end(start);

    lexer->start = start;
    if (!*start) {
        lexer->kind = TOKEN_END;
        return true;
    }
    if (start[0] == '#' && is_one_of(start[1], LETTERS))
        return take_named(lexer, OP_LITERAL, start + 1,
                          start + 1 + strspn(start + 1, LETTERS DIGITS "."));
    return end == start ? read_punctuation(lexer) : read_number_or_word(lexer, end);
}

void lexer_put_name(struct buffer *out, const char *name)
{
    size_t slashes = 0;

    for (const char *at = name; *at; at++)
        slashes += *at == '/';
    if (is_one_of(*name, DIGITS ".") || find_keyword(name, strlen(name)))
        buffer_putc(out, '\\');
    for (const char *at = name; *at; at++) {
        const bool as_at_sign = *at == '/' && slashes % 2 == 0;

        if (!as_at_sign && !is_in_name(*at))
            buffer_putc(out, '\\');
        buffer_putc(out, (char)(as_at_sign ? '@' : *at));
    }
}
