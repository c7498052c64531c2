#include "support/unit.h"

#include <stdio.h>
#include <string.h>

#include "countertop/options/help.h"
#include "countertop/options/manual.h"
#include "countertop/view/keys.h"
#include "support/failing_alloc.h"

static bool takes(enum subcommand_id id, const char *name)
{
    for (size_t i = 0; i < option_count; i++) {
        if (strcmp(option_table[i].name, name) == 0 && option_taken_by(&option_table[i], id))
            return true;
    }
    return false;
}

static bool lists(const char *help, const char *name)
{
    char pattern[64];
    size_t length = (size_t)snprintf(pattern, sizeof pattern, " --%s", name);

    for (const char *line = help; line; line = strchr(line + 1, '\n')) {
        if (strnlen(line, 7) == 7 && strncmp(line + 6, pattern, length) == 0 &&
            strchr(" \n", line[6 + length]))
            return true;
    }
    return false;
}

static void help_lists_exactly_the_options_that_are_taken(void **state)
{
    (void)state;
    for (enum subcommand_id id = 0; id < SUBCOMMAND_COUNT; id++) {
        struct buffer help = {0};

        help_write(&help, id);
        for (size_t i = 0; i < option_count; i++) {
            if (lists(help.data, option_table[i].name) != takes(id, option_table[i].name))
                fail_msg("--%s in:\n%s", option_table[i].name, help.data);
        }
        buffer_free(&help);
    }
}

static void help_fits_80_columns(void **state)
{
    (void)state;
    for (enum subcommand_id id = 0; id < SUBCOMMAND_COUNT; id++) {
        struct buffer help = {0};
        char *rest;

        help_write(&help, id);
        for (char *line = strtok_r(help.data, "\n", &rest); line;
             line = strtok_r(NULL, "\n", &rest)) {
            if (strlen(line) > 80 || line[strlen(line) - 1] == ' ')
                fail_msg("\"%s\"", line);
        }
        buffer_free(&help);
    }
}

static void choices_are_named(void **state)
{
    const struct option_spec option = {.help = "How",
                                       .choices = (const char *[]){"a", "b", "c", NULL}};
    struct buffer text = {0};

    (void)state;
    help_describe_option(&text, &option);
    assert_string_equal(text.data, "How (a, b or c)");
    buffer_free(&text);
}

static void the_manual_has_an_item_for_each_key(void **state)
{
    struct buffer roff = {0};
    size_t items = 0;

    (void)state;
    manual_write_keys(&roff);
    for (const char *at = roff.data; (at = strstr(at, "\n.TP")); at++)
        items++;
    assert_int_equal(items, binding_count);
    assert_contains(roff.data, "\n\\fB1\\-9\\fR\n");
    buffer_free(&roff);
}

static void help_cut_short_by_memory_says_so(void **state)
{
    (void)state;
    for (long n = 0; n == 0 || alloc_failed(); n++) {
        struct buffer help = {0};

        alloc_fail_after(n);
        help_write(&help, SUBCOMMAND_RECORD);
        alloc_fail_after(-1);
        assert_int_equal(help.failed, alloc_failed());
        buffer_free(&help);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_lists_exactly_the_options_that_are_taken),
        cmocka_unit_test(help_fits_80_columns),
        cmocka_unit_test(choices_are_named),
        cmocka_unit_test(the_manual_has_an_item_for_each_key),
        cmocka_unit_test(help_cut_short_by_memory_says_so),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
