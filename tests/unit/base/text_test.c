#include <stdio.h>
#include <string.h>

#include "countertop/base/cpuset.h"
#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "support/unit.h"

static void outside_text_is_made_inert(void **state)
{
    static const struct {
        const char *in, *utf8, *ascii;
    } cases[] = {
        {"web: main", "web: main", "web: main"},
        {"a\n\t\x1b[2J\x7f", "a\\n\\t\\x1b[2J\\x7f", "a\\n\\t\\x1b[2J\\x7f"},
        {"caf\xc3\xa9", "caf\xc3\xa9", "caf\\u00e9"},
        {"\xc2\x9b"
         "1m",
         "\\u009b1m", "\\u009b1m"},
        {"\xe2\x80\xa8", "\\u2028", "\\u2028"},
        {"\xf0\x9f\x90\xa7", "\xf0\x9f\x90\xa7", "\\U0001f427"},
        {"cut\xe2\x82", "cut\\xe2\\x82", "cut\\xe2\\x82"},
        {"\xc0\x80\xed\xa0\x80", "\\xc0\\x80\\xed\\xa0\\x80", "\\xc0\\x80\\xed\\xa0\\x80"},
    };
    struct buffer out = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buffer_clear(&out);
        text_escape(&out, cases[i].in, CHARSET_UTF8);
        assert_string_equal(out.data, cases[i].utf8);
        buffer_clear(&out);
        text_escape(&out, cases[i].in, CHARSET_ASCII);
        assert_string_equal(out.data, cases[i].ascii);
    }
    buffer_free(&out);
}

static void every_character_survives_encoding(void **state)
{
    struct buffer out = {0};

    (void)state;
    for (uint32_t code = 1; code <= 0x10ffff; code += code < 0x900 ? 1 : 97) {
        const bool surrogate = code >= 0xd800 && code <= 0xdfff;
        uint32_t decoded = code;

        buffer_clear(&out);
        utf8_append(&out, code);
        assert_int_equal(utf8_decode(out.data, out.length, &decoded), surrogate ? 0 : out.length);
        assert_int_equal(decoded, code);
        assert_int_equal(utf8_decode(out.data, out.length - 1, &decoded), 0);
    }
    buffer_free(&out);
}

static void a_copy_cuts_no_character_in_two(void **state)
{
    char copy[5];

    (void)state;
    text_copy(copy, sizeof copy, "ab\xe2\x82\xac");
    assert_string_equal(copy, "ab");
    text_copy(copy, sizeof copy, "a\xe2\x82\xacz");
    assert_string_equal(copy, "a\xe2\x82\xac");
}

static void context_gives_way_to_the_cause(void **state)
{
    struct error err;

    (void)state;
    error_usage(&err, "the range runs backwards");
    error_context(&err, "%01000d", 0);
    assert_true(text_ends_with(err.cause, "0: the range runs backwards"));
    assert_int_equal(err.kind, ERROR_USAGE);
}

static void short_numbers_never_mislead(void **state)
{
    static const struct {
        double in;
        const char *out;
    } cases[] = {
        {0, "0"},        {0.001, "<0.01"},   {0.25, "0.25"},    {7, "7"},
        {9.996, "10.0"}, {99.96, "100"},     {999.4, "999"},    {999.5, "1.00k"},
        {1200, "1.20k"}, {999.6e3, "1.00M"}, {88.4e9, "88.4G"}, {1.8e19, "18.0E"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(number_shorten(cases[i].in).text, cases[i].out);
}

static void fixed_numbers_are_those_of_printf(void **state)
{
    struct prng prng = prng_seeded(1);

    (void)state;
    for (int i = 0; i < 100000; i++) {
        const double halves = (double)prng_below(&prng, UINT64_C(2) << i % 40) / 2000;
        const double value = i % 7 ? halves : -halves;
        const int decimals = (int)prng_below(&prng, 4);
        char expected[32];

        snprintf(expected, sizeof expected, "%.*f", decimals, value);
        assert_string_equal(number_fixed(value, decimals).text, expected);
    }
    assert_string_equal(number_fixed(1.5e20, 1).text, "1.5e+20");
}

static void numbers_are_read_whole_or_not_at_all(void **state)
{
    static const char *const bad[] = {"", "-1", " 1", "1 ", "0x", "1e3", "18446744073709551616"};
    uint64_t number;
    double real;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(number_parse(bad[i], &number));
    assert_true(number_parse("010", &number) && number == 10);
    assert_true(number_parse("0XfFffffffffffffff", &number) && number == UINT64_MAX);
    assert_false(number_parse_real("nan", &real) || number_parse_real("1e999", &real));
}

static void cpu_lists_keep_the_kernels_numbers(void **state)
{
    static const struct {
        const char *in, *out;
    } cases[] = {
        {"0-1,4-7\n", "0-1,4-7"},
        {"0,0", "0"},
        {" 64 , 63,8191", "63-64,8191"},
        {"\n", ""},
        {"1-0", "the range 1-0 runs backwards"},
        {"8192", "CPU 8192 is past the limit of 8192 CPUs"},
        {"1,", "a CPU number is missing at the end"},
        {"1 2", "expected a comma before '2'"},
    };
    struct buffer out = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cpuset set;
        struct error err;

        buffer_clear(&out);
        if (cpuset_parse(cases[i].in, &set, &err))
            cpuset_format(&set, &out);
        else
            buffer_puts(&out, err.cause);
        assert_string_equal(buffer_text(&out), cases[i].out);
    }
    buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outside_text_is_made_inert),
        cmocka_unit_test(every_character_survives_encoding),
        cmocka_unit_test(a_copy_cuts_no_character_in_two),
        cmocka_unit_test(context_gives_way_to_the_cause),
        cmocka_unit_test(short_numbers_never_mislead),
        cmocka_unit_test(fixed_numbers_are_those_of_printf),
        cmocka_unit_test(numbers_are_read_whole_or_not_at_all),
        cmocka_unit_test(cpu_lists_keep_the_kernels_numbers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
