#include "support/unit.h"

#include <sys/stat.h>

#include "profile/symbols/locate.h"
#include "profile/symbols/symtab.h"

static const char *name_at(const struct symtab *table, uint64_t address)
{
    const struct symbol *symbol = symtab_find(table, address);

    return symbol ? symbol->name : "";
}

static void jit_maps_are_read_as_runtimes_write_them(void **state)
{
    static const struct {
        const char *text;
        uint64_t address;
        const char *name;
    } cases[] = {
        {"1000 20 LazyCompile:*f a.js:1\n", 0x101f, "LazyCompile:*f a.js:1"},
        {"1000 20 f\n", 0x1020, ""},
        {"0x0000000000001000 0x0000000000000020 int A.b()\n", 0x1000, "int A.b()"},
        {"\xef\xbb\xbf"
         "10AB\t20\tf \r\n",
         0x10ab, "f"},
        {"junk\n\n1000\n1000 20\n2000 8 last", 0x2000, "last"},
        {"1000 20 old\n1000 10 new\n", 0x1000, "new"},
        {"1000 100 old\n1010 10 new\n", 0x1010, "new"},
        {"1010 10 old\n1000 100 new\n", 0x1010, "new"},
        {"1010 10 old\n1000 100 new\n", 0x1050, "new"},
        {"1000 100 old\n1010 10 new\n", 0x1050, ""},
        {"ffffffffffffffff 20 wraps\n", 5, ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct symtab table = {0};

        symtab_add_map(&table, cases[i].text);
        symtab_finish(&table);
        if (strcmp(name_at(&table, cases[i].address), cases[i].name) != 0)
            fail_msg("case %zu gave '%s'", i, name_at(&table, cases[i].address));
        symtab_free(&table);
    }
}

static void kallsyms_gives_code_and_modules(void **state)
{
    struct symtab table = {0};

    (void)state;
    assert_int_equal(symtab_add_kallsyms(&table, "0000000000000000 T hidden\n"
                                                 "0000000081000000 T _text\n"
                                                 "0000000081000100 t __alias\n"
                                                 "0000000081000100 T schedule\n"
                                                 "0000000081000180 d data\n"
                                                 "00000000c0000000 t xfs_read\t[xfs]\n"),
                     0x81000000);
    symtab_finish(&table);
    assert_string_equal(name_at(&table, 0), "");
    assert_string_equal(name_at(&table, 0x81000190), "schedule");
    assert_string_equal(name_at(&table, 0xb0000000), "");
    assert_null(symtab_find(&table, 0x81000100)->module);
    assert_string_equal(symtab_find(&table, 0xc0000010)->module, "[xfs]");
    symtab_free(&table);
}

static void a_pipe_in_place_of_a_program_is_not_opened(void **state)
{
    const char *path = temp_path(temp_dir(), "program");

    (void)state;
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_int_equal(locate_path("%s", path), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jit_maps_are_read_as_runtimes_write_them),
        cmocka_unit_test(kallsyms_gives_code_and_modules),
        cmocka_unit_test(a_pipe_in_place_of_a_program_is_not_opened),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
