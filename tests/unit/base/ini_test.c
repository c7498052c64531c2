#include "countertop/base/ini.h"

#include "countertop/base/buffer.h"
#include "countertop/base/limits.h"
#include "support/unit.h"

/* As "[kind|name]" and "line:key|name=value", or the error. */
static void describe(const char *text, size_t length, struct buffer *out)
{
    struct ini_file file = {0};
    struct error err;

    buffer_clear(out);
    if (!ini_add_text(&file, "f", text, length, &err))
        buffer_puts(out, err.cause);
    else
        VECTOR_FOR_EACH (section, &file.sections) {
            if (section->line)
                buffer_printf(out, "[%s|%s]", section->kind, section->name);
            VECTOR_FOR_EACH (entry, &section->entries)
                buffer_printf(out, "%u:%s|%s=%s.", entry->line, entry->key, entry->name,
                              entry->value);
        }
    ini_free(&file);
}

static void files_read_as_people_write_them(void **state)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"a=1\n[s]\nb = 2", "1:a|=1.[s|]3:b|=2."},
        {"\xef\xbb\xbf[s]\r\n\r\na = 1\r\nb = 2\rc = 3\n", "[s|]3:a|=1.4:b|=2.5:c|=3."},
        {"a = 1\n  b = 2\n\tc\t=\t3\t\n", "1:a|=1.2:b|=2.3:c|=3."},
        {"[ metric  my ipc ] ; why\n[empty]\n", "[metric|my ipc][empty|]"},
        {"; a = 1\n  # b = 2\nc = 3 ; x\nd = 4 # x\ne = ; x", "3:c|=3.4:d|=4.5:e|=."},
        {"a = x;y * #smt_on", "1:a|=x;y * #smt_on."},
        {"a = \"x ; y \" ; z\nb = 'q'\nc = 'x' + 'y'", "1:a|=x ; y .2:b|=q.3:c|='x' + 'y'."},
        {"event n = sched:x,cpu/a=1/\nb: c=d", "1:event|n=sched:x,cpu/a=1/.2:b|=c=d."},
        {"a = 1\nwords", "f:2: expected KEY = VALUE or [SECTION], not 'words'"},
        {"[open", "f:1: expected KEY = VALUE or [SECTION], not '[open'"},
        {"= 1", "f:1: expected KEY = VALUE or [SECTION], not '= 1'"},
        {"a ; b = 1", "f:1: expected KEY = VALUE or [SECTION], not 'a ; b = 1'"},
        {"\f\n[s]\n\f; page two\na = 1", "[s|]4:a|=1."},
        {"\u00a0[s\u00a0n]\u00a0\ndelay\u00a0=\u202f2\u00a0;\u00a0why", "[s|n]2:delay|=2."},
        {"a\u200b\u3000= x\u2009y\nb =\u00a0'x\u00a0y'\u00a0\n\ufeffc = \xa0\u00e9",
         "1:a|=x y.2:b|=x\u00a0y.3:c|=\xa0\u00e9."},
        {"[s] a = 1", "f:1: unexpected text after the heading"},
    };
    struct buffer got = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        describe(cases[i][0], strlen(cases[i][0]), &got);
        assert_string_equal(buffer_text(&got), cases[i][1]);
    }
    describe("\xff\xfe[\0s\0]\0", 8, &got);
    assert_contains(buffer_text(&got), "UTF-16");
    buffer_free(&got);
}

static void long_lines_are_whole(void **state)
{
    struct buffer text = {0};
    struct ini_file file = {0};
    struct error err;

    (void)state;
    buffer_fill(&text, '#', 5000);
    buffer_puts(&text, " b = 2\n[metric ");
    buffer_fill(&text, 'n', 100);
    buffer_puts(&text, "]\na");
    buffer_fill(&text, ' ', 500);
    buffer_puts(&text, "= ");
    buffer_fill(&text, 'x', 500000);
    assert_true(ini_add_text(&file, "f", text.data, text.length, &err));
    assert_int_equal(file.sections.items[0].entries.count, 0);
    assert_int_equal(strlen(file.sections.items[1].name), 100);
    assert_int_equal(strlen(ini_value(&file.sections.items[1], "A")), 500000);
    ini_free(&file);
    buffer_free(&text);
}

static void the_size_limit_is_exact(void **state)
{
    struct buffer text = {0};
    struct ini_file file = {0};
    struct error err;

    (void)state;
    buffer_fill(&text, '#', MAX_CONFIG_BYTES);
    assert_true(ini_add_file(&file, temp_write(temp_dir(), "full", text.data), &err));
    buffer_putc(&text, '\n');
    assert_false(ini_add_file(&file, temp_write(temp_dir(), "over", text.data), &err));
    assert_int_equal(err.kind, ERROR_USAGE);
    assert_contains(err.cause, "1 MiB");
    ini_free(&file);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_read_as_people_write_them),
        cmocka_unit_test(long_lines_are_whole),
        cmocka_unit_test(the_size_limit_is_exact),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
