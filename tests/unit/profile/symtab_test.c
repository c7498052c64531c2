#include "support/unit.h"

#include <sys/stat.h>

#include "countertop/base/file.h"
#include "profile/symbols/demangle.h"
#include "profile/symbols/locate.h"
#include "profile/symbols/symtab.h"
#include "profile/symbols/symtab_elf.h"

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
                                                 "00000000c0000000 t xfs_read\t[xfs]\n")
                         .text,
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

static void names_are_demangled(void **state)
{
    static const char *const names[][2] = {
        {"_ZNK6shapes3BoxIiE4spinERKi", "shapes::Box<int>::spin(int const&) const"},
        {"_Z4workv.cold", "work() [clone .cold]"},
        {"_RNvCs1234_4demo4spin", "demo::spin"},
        {"_RINvCs1234_4demo4spinmEB2_.llvm.123", "demo::spin::<u32>"},
        {"_ZN35_$LT$demo..A$u20$as$u20$demo..B$GT$4spin17h0123456789abcdefE",
         "<demo::A as demo::B>::spin"},
        {"_Read", NULL},
        {"_Z", NULL},
        {"i", NULL},
    };
    struct buffer plain = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(demangle(names[i][0], &plain), names[i][1] != NULL);
        if (names[i][1])
            assert_string_equal(plain.data, names[i][1]);
    }
    buffer_free(&plain);
}

/* Each parameter is a template of the one before it, twice. */
static void a_name_that_doubles_again_and_again_stays_mangled(void **state)
{
    struct buffer name = {0};
    struct buffer plain = {0};

    (void)state;
    buffer_puts(&name, "_Z1f1aIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
        buffer_printf(&name, "S_IS%c_S%c_E", *digit, *digit);
        if (*digit == '3')
            assert_true(demangle(name.data, &plain));
    }
    assert_false(demangle(name.data, &plain));
    buffer_free(&name);
    buffer_free(&plain);
}

static void stubs_and_go_functions_are_named_on_each_architecture(void **state)
{
    static const char *const files[] = {"x86-64", "arm64", "s390x"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = temp_path(source_path("tests/fuzz/corpus/symbol_file"), files[i]);
        struct symtab table = {0};
        struct buffer names = {0};
        struct error err;

        symtab_add_elf(&table, file_open(path, &err), (struct elf_origin){"", path, false});
        symtab_finish(&table);
        VECTOR_FOR_EACH (symbol, &table.symbols)
            buffer_printf(&names, "%s ", symbol->name);
        assert_string_equal(buffer_text(&names), "outside@plt _RNvCs1234_4demo4spin main.hidden ");
        buffer_free(&names);
        symtab_free(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(a_name_that_doubles_again_and_again_stays_mangled),
        cmocka_unit_test(stubs_and_go_functions_are_named_on_each_architecture),
        cmocka_unit_test(jit_maps_are_read_as_runtimes_write_them),
        cmocka_unit_test(kallsyms_gives_code_and_modules),
        cmocka_unit_test(a_pipe_in_place_of_a_program_is_not_opened),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
