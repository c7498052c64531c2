#include "countertop/options/config.h"

#include <stdio.h>

#include "app/choose.h"
#include "countertop/base/buffer.h"
#include "countertop/base/clock.h"
#include "support/failing_alloc.h"
#include "support/unit.h"

struct run {
    struct options options;
    struct error err;
    char line[256];
    char *argv[16];
};

static void parse(struct run *run, const char *text, const char *arguments)
{
    const char *directory = temp_dir();
    char *rest = run->line;
    int argc = 0;

    if (text)
        temp_write(directory, "countertop/config.ini", text);
    setenv("XDG_CONFIG_HOME", directory, 1);
    setenv("HOME", "/home/u", 1);
    snprintf(run->line, sizeof run->line, "countertop%s%s", *arguments ? " " : "", arguments);
    while ((run->argv[argc] = strsep(&rest, " ")))
        argc++;
    assert_true(options_parse(argc, run->argv, &run->options, &run->err));
}

static void put_list(struct buffer *out, const char *key, const text_list *list)
{
    VECTOR_FOR_EACH (item, list)
        buffer_printf(out, "%s=%s ", key, *item);
}

static void describe(const struct options *options, struct buffer *out)
{
    put_list(out, "e", &options->events);
    put_list(out, "set", &options->sets);
    put_list(out, "define", &options->defines);
    if (options->delay_ns)
        buffer_printf(out, "ms=%d ", (int)(options->delay_ns / NS_PER_MS));
    if (options->snapshot_dir)
        buffer_printf(out, "dir=%s ", options->snapshot_dir);
    if (options->ascii)
        buffer_puts(out, "ascii ");
}

static void the_nearest_setting_wins(void **state)
{
    static const struct {
        const char *text, *arguments, *want;
    } cases[] = {
        {NULL, "", ""},
        {"delay = 2\nascii = yes\nevents = a,b\nevents = c", "", "e=a,b e=c ms=2000 ascii "},
        {"[Countertop]\r\nSNAPSHOT_DIR = ~/s\r\n--ascii = On", "", "dir=/home/u/s ascii "},
        {"delay = 2", "-d 3", "ms=3000 "},
        {"delay = 2", "-I 50", "ms=50 "},
        {"events = a", "-e b", "e=b "},
        {"events = a", "--set s", "set=s "},
        {"set = s", "-e b", "e=b "},
        {"define = k=1\ndefine = j=2", "--define k=3", "define=k=1 define=j=2 define=k=3 "},
        {"[serve]\ndelay = 10\nset = s\n[countertop]\ndelay = 2\nevents = a", "serve",
         "set=s ms=10000 "},
        {"delay = 2\n[serve]\ndelay = 10", "", "ms=2000 "},
        {"[monitor]\ndelay = 10", "-d 3", "ms=3000 "},
        {"events = a\ndelay = 2", "record", ""},
        {"events = a\n[record]\nevents = b", "record", "e=b "},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer got = {0};
        struct run run;

        parse(&run, cases[i].text, cases[i].arguments);
        if (!config_apply(&run.options, &run.err))
            fail_msg("%s: %s", cases[i].text, run.err.cause);
        describe(&run.options, &got);
        assert_string_equal(buffer_text(&got), cases[i].want);
        buffer_free(&got);
        options_free(&run.options);
    }
}

static void errors_name_the_file_and_line(void **state)
{
    static const struct {
        const char *text, *arguments, *want;
    } cases[] = {
        {"\ndealy = 2", "", "config.ini:2: unknown key 'dealy'"},
        {"delay = soon", "-d 1", "config.ini:1: delay: 'soon' is not a number"},
        {"[serve]\ndelay = 0", "", "config.ini:2: delay: 0 is out of range"},
        {"ascii = maybe", "", "config.ini:1: ascii: 'maybe' is neither"},
        {"sort =", "", "config.ini:1: 'sort' has no value"},
        {"pid = 1", "", "config.ini:1: 'pid' can be given only on the command line"},
        {"[record]\ndelay = 1", "", "config.ini:2: 'delay' is not an option of"},
        {"\n\n[screen]", "", "config.ini:3: unknown section [screen]"},
        {NULL, "--config /nonexistent/x.ini", "/nonexistent/x.ini"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct run run;

        parse(&run, cases[i].text, cases[i].arguments);
        assert_false(config_apply(&run.options, &run.err));
        assert_int_equal(run.err.kind, ERROR_USAGE);
        assert_contains(run.err.cause, cases[i].want);
        options_free(&run.options);
    }
}

static void a_running_monitor_takes_no_path_for_a_set(void **state)
{
    const char *path = temp_write(temp_dir(), "secret", "password");
    struct selection selection = {0};
    struct error err;

    (void)state;
    assert_false(choose_set(path, &(struct options){0}, NULL, NULL, &selection, &err));
    assert_contains(err.cause, "only at the start");
}

static void a_lack_of_memory_is_an_error(void **state)
{
    (void)state;
    for (long n = 0;; n++) {
        struct run run;

        parse(&run, "define = a=1\nevents = a\n[serve]\nset = s", "--define b=2");
        alloc_fail_after(n);

        const bool applied = config_apply(&run.options, &run.err);
        alloc_fail_after(-1);
        options_free(&run.options);
        assert_int_equal(applied, !alloc_failed());
        if (applied)
            break;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nearest_setting_wins),
        cmocka_unit_test(errors_name_the_file_and_line),
        cmocka_unit_test(a_running_monitor_takes_no_path_for_a_set),
        cmocka_unit_test(a_lack_of_memory_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
