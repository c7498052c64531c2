#include "countertop/frame/formula.h"

#include <math.h>

#include "support/unit.h"

static bool knows_cache_events(const char *name, void *context)
{
    (void)context;
    return !strchr(name, '-') || strcmp(name, "cache-misses") == 0 ||
           strcmp(name, "L1-dcache-load-misses:u") == 0;
}

static const struct name_oracle oracle = {knows_cache_events, NULL};

/* The formula as it is printed, or the error. */
static const char *reprint(struct arena *arena, const char *text, bool fold)
{
    step_list parsed = {0};
    step_list folded = {0};
    struct buffer out = {0};
    struct error err;

    if (formula_parse(text, &oracle, arena, &parsed, &err)) {
        for (size_t i = 0; fold && i < parsed.count; i++) {
            assert_true(formula_append(&folded, parsed.items[i], &err));
            formula_fold(&folded);
        }
        formula_print(fold ? &folded : &parsed, &out);
    } else {
        assert_int_equal(err.kind, ERROR_USAGE);
        buffer_puts(&out, err.cause);
    }

    const char *result = arena_strdup(arena, buffer_text(&out));
    VECTOR_FREE(&parsed);
    VECTOR_FREE(&folded);
    buffer_free(&out);
    return result;
}

static void check_table(const char *const (*cases)[2], size_t count, bool fold)
{
    struct arena arena = {0};

    for (size_t i = 0; i < count; i++)
        assert_string_equal(reprint(&arena, cases[i][0], fold), cases[i][1]);
    arena_free(&arena);
}

static void formulas_are_read_as_perf_reads_them(void **state)
{
    static const char *const cases[][2] = {
        {"((a))+(b*c)", "a + b * c"},
        {"(a+b)*c", "(a + b) * c"},
        {"(a-b)-c", "a - b - c"},
        {"a-(b-c)", "a - (b - c)"},
        {"(a|(b^(c&(d<(e+(f%(-g)))))))", "a | b ^ c & d < e + f % -g"},
        {"a if b else (c if d else e)", "a if b else c if d else e"},
        {"(a if b else c) if d else e", "(a if b else c) if d else e"},
        {"a if(b)else(c)", "a if b else c"},
        {"min (a,max(b, c if d else e))", "min(a, max(b, c if d else e))"},
        {"1e-5+.5+2.+1E3+0.1", "1e-05 + 0.5 + 2 + 1000 + 0.1"},
        {"4k_pages/INST_RETIRED.ANY:k", "\\4k_pages / INST_RETIRED.ANY:k"},
        {"cpu@a.b\\,cmask\\=0x6@/2", "cpu@a.b\\,cmask\\=0x6@ / 2"},
        {"cpu@event=1,umask=2@-x", "cpu@event\\=1\\,umask\\=2@ - x"},
        {"cache-misses-cycles", "cache\\-misses - cycles"},
        {"L1-dcache-load-misses:u/a-b", "L1\\-dcache\\-load\\-misses:u / a - b"},
        {"\\if+\\duration_time+duration_time+min", "\\if + \\duration_time + duration_time + min"},
        {"#SMT_on*source_count( a\\-b )", "#SMT_on * source_count(a\\-b)"},
        {"strcmp_cpuid_str(X-(1|2))", "strcmp_cpuid_str(X\\-\\(1\\|2\\))"},
        {"größe + NaN", "größe + NaN"},
    };

    (void)state;
    check_table(cases, COUNT_OF(cases), false);
}

static void constants_are_worked_out(void **state)
{
    static const char *const cases[][2] = {
        {"1 + 2 * 3 - 4 / 8", "6.5"},
        {"7.9 % 4.2", "3"},
        {"(2 | 0) + (2 & 4) + (2 ^ 4) + (1 < 2) + (1 > 2)", "3"},
        {"min(1, 2) + max(1, 2) + d_ratio(1, 0) + d_ratio(1, 4)", "3.25"},
        {"a * -(1 + 1)", "a * -2"},
        {"x + (a + b if 2 > 1 else c * d)", "x + (a + b)"},
        {"x + (a + b if 0 else c * (d - 1)) / 2", "x + c * (d - 1) / 2"},
        {"1 if a else 2", "1 if a else 2"},
        {"1 / 0 + 1e308 * 10", "1 / 0 + 1e+308 * 10"},
        {"rate(2)", "rate(2)"},
    };

    (void)state;
    check_table(cases, COUNT_OF(cases), true);
}

static void mistakes_are_placed(void **state)
{
    static const char *const cases[][2] = {
        {"", "expected a number, a name or '(' at the end of the formula"},
        {"a + * b", "expected a number, a name or '(' at column 5, '* b'"},
        {"a b", "expected an operator at column 3, 'b'"},
        {"(a", "expected ')' at the end of the formula"},
        {"a if b", "expected 'else' at the end of the formula"},
        {"min(a)", "expected ',' and another argument at column 6, ')'"},
        {"min(a,b,c)", "expected ')' at column 8, ',c)'"},
        {"sqrt(a)", "unknown function at column 1, 'sqrt(a)'"},
        {"has_event( )", "expected a name and ')' after the function at column 1, 'has_event( )'"},
        {"a $ b", "unexpected character at column 3, '$ b'"},
        {"a\\", "unexpected character at column 2, '\\'"},
        {"1e999", "the number is too large at column 1, '1e999'"},
    };

    (void)state;
    check_table(cases, COUNT_OF(cases), false);
}

static bool repetition_is_refused(const char *before, const char *after, size_t count,
                                  const char *refusal)
{
    struct arena arena = {0};
    struct buffer text = {0};

    for (size_t i = 0; i < count; i++)
        buffer_puts(&text, before);
    buffer_puts(&text, "a");
    for (size_t i = 0; i < count; i++)
        buffer_puts(&text, after);

    const bool refused = strstr(reprint(&arena, text.data, false), refusal);
    buffer_free(&text);
    arena_free(&arena);
    return refused;
}

static void limits_are_exact(void **state)
{
    static const char *const nestings[][2] = {
        {"(", ")"}, {"-", ""}, {"min(1,", ")"}, {"1 if b else ", ""}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(nestings); i++) {
        assert_false(repetition_is_refused(nestings[i][0], nestings[i][1], 64, "at most"));
        assert_true(repetition_is_refused(nestings[i][0], nestings[i][1], 65, "at most 64 deep"));
    }
    assert_false(repetition_is_refused("a+", "", 32767, "at most"));
    assert_true(repetition_is_refused("a+", "", 32768, "at most 65536"));
}

static struct step random_step(struct prng *prng, struct arena *arena, size_t height)
{
    static const char alphabet[] = "aif01e.@/\\-,=()# :?";
    struct step step = {.op = OP_LITERAL};

    while (step.op == OP_LITERAL || operations[step.op].operands > height)
        step.op = (enum operation)prng_below(prng, OP_COUNT);
    if (step.op == OP_NUMBER)
        step.number = ldexp((double)prng_next(prng), (int)prng_below(prng, 200) - 150);
    if (step.op == OP_NAME || operations[step.op].notation == NOTATION_QUERY) {
        char *name = arena_array(arena, 6, 1);

        for (size_t i = 1 + prng_below(prng, 5); i--;)
            name[i] = alphabet[prng_below(prng, sizeof alphabet - 1)];
        step.name = name;
    }
    return step;
}

static void printed_steps_read_back_the_same(void **state)
{
    struct prng prng = prng_seeded(1);

    (void)state;
    for (int round = 0; round < 3000; round++) {
        struct arena arena = {0};
        struct buffer text = {0};
        step_list made = {0};
        step_list read = {0};
        struct error err;

        for (size_t height = 0; made.count < 12 || height > 1;) {
            const struct step step =
                made.count < 24 ? random_step(&prng, &arena, height) : (struct step){.op = OP_ADD};

            assert_true(formula_append(&made, step, &err));
            height = height + 1 - operations[step.op].operands;
        }
        formula_print(&made, &text);
        if (!formula_parse(text.data, NULL, &arena, &read, &err) || read.count != made.count)
            fail_msg("%s reads back otherwise", text.data);
        for (size_t i = 0; i < made.count; i++) {
            assert_int_equal(read.items[i].op, made.items[i].op);
            assert_true(read.items[i].number == made.items[i].number);
            if (made.items[i].name)
                assert_string_equal(read.items[i].name, made.items[i].name);
        }
        VECTOR_FREE(&made);
        VECTOR_FREE(&read);
        buffer_free(&text);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_are_read_as_perf_reads_them),
        cmocka_unit_test(constants_are_worked_out),
        cmocka_unit_test(mistakes_are_placed),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(printed_steps_read_back_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
