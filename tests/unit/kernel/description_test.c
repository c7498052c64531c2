/* What the kernel says of its PMUs, its tracepoints and its processor. */
#include <stdlib.h>

#include "countertop/kernel/cpu_identity.h"
#include "countertop/kernel/pmu.h"
#include "countertop/kernel/tracefs.h"
#include "support/described_pmus.h"
#include "support/unit.h"

static void formats_become_masks(void **state)
{
    static const struct {
        const char *text;
        unsigned word;
        uint64_t mask; /* 0 if it is malformed */
    } rows[] = {
        {"config:0-7,32-35", 0, 0xf000000ff},
        {"config1:1,6-10,44", 1, 0x1000000007c2},
        {"config3:0-63", 3, UINT64_MAX},
        {"config:64", 0, 0},
        {"config:7-0", 0, 0},
        {"config4:0", 0, 0},
        {"config:", 0, 0},
        {"config:1,", 0, 0},
        {"config", 0, 0},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct pmu_format format;
        const bool good = pmu_format_parse(rows[i].text, &format);

        if (good != (rows[i].mask != 0) ||
            (good && (format.word != rows[i].word || format.mask != rows[i].mask)))
            fail_msg("%s", rows[i].text);
    }
}

static void boxes_belong_to_families(void **state)
{
    (void)state;
    assert_true(pmu_in_family("uncore_cha_12", "CHA"));
    assert_true(pmu_in_family("amd_umc_3", "amd_umc"));
    assert_true(pmu_in_family("smmuv3_pmcg_ff88840", "smmuv3_pmcg"));
    assert_false(pmu_in_family("uncore_imc_free_running_0", "imc"));
    assert_false(pmu_in_family("uncore_cha_12", "cha_1"));
    assert_false(pmu_in_family("armv8_cortex_a53", "armv8_cortex"));
    assert_false(pmu_in_family("amd_df", "amd"));
}

static void an_alias_ends_at_its_first_nul(void **state)
{
    const char *root = describe_hybrid();
    struct pmu_table table = {0};
    struct pmu_alias alias;

    (void)state;
    temp_write_bytes(root, SYSFS_PMUS "/cpu_atom/events/mem-loads", "event=0xd0\0junk\n", 16);
    assert_true(pmu_read_alias(&table, pmu_next(&table, "cpu_atom", NULL), "MEM-LOADS",
                               &table.arena, &alias));
    assert_string_equal(alias.terms, "event=0xd0");
    pmu_table_free(&table);
}

static void processors_are_identified(void **state)
{
    (void)state;
    describe_server();
    assert_string_equal(cpu_identity_read(-1).id, "GenuineIntel-6-8F-8");
    assert_int_equal(cpu_identity_read(3).model, 0x8f);
    describe_big_little();
    assert_string_equal(cpu_identity_read(-1).id, "0x00000000410fd030");
    assert_string_equal(cpu_identity_read(2).id, "0x00000000410fd080");

    const char *root = describe_mainframe();
    assert_string_equal(cpu_identity_read(-1).id, "IBM,3931,3.7,0027");
    temp_write(root, "proc/cpuinfo", "processor\t: 0\nrevision\t: 2.2 (pvr 004e 1202)\n");
    assert_string_equal(cpu_identity_read(-1).id, "0x004e1202");
    temp_write(root, "proc/cpuinfo", "");
    assert_int_equal(cpu_identity_read(-1).architecture, CPU_UNKNOWN);
}

static void patterns_match_whole_identities(void **state)
{
    (void)state;
    assert_true(cpu_identity_matches("GenuineIntel-6-55-4", "GenuineIntel-6-55-[01234]"));
    assert_true(cpu_identity_matches("GenuineIntel-6-9A-3", "GenuineIntel-6-(97|9A)"));
    assert_true(
        cpu_identity_matches("IBM,3906,3.5,002f", "^IBM.390[67].*[13]\\.[1-5].[[:xdigit:]]+$"));
    assert_true(cpu_identity_matches("0x004e1202", "0x004e[[:xdigit:]]{4}"));
    assert_false(cpu_identity_matches("GenuineIntel-6-55-7", "GenuineIntel-6-55-[01234]"));
    assert_false(cpu_identity_matches("AuthenticAMD-25-11-1", "AuthenticAMD-25-[[:xdigit:]]"));
    assert_false(cpu_identity_matches("a", "("));
    assert_false(cpu_identity_matches("a", "a|((b{999}){999}){999}"));
}

static void tracepoints_are_found_by_id(void **state)
{
    struct arena arena = {0};
    struct buffer text = {0};
    struct tracefs tracefs;
    struct tracepoint found;
    struct error err;

    (void)state;
    describe_server();
    assert_true(tracefs_open(&tracefs, &err));
    assert_true(tracefs_find_id(&tracefs, 302, &arena, &found));
    assert_string_equal(found.subsystem, "sched");
    assert_string_equal(found.name, "sched_wakeup");
    assert_false(tracefs_find_id(&tracefs, 999, &arena, &found));
    assert_true(tracefs_read(&tracefs, &text, "header_page"));
    assert_contains(text.data, "timestamp");
    tracefs_close(&tracefs);

    describe_virtual_machine();
    assert_false(tracefs_open(&tracefs, &err));
    assert_contains(err.remedy, "mount -t tracefs");
    buffer_free(&text);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_become_masks),
        cmocka_unit_test(boxes_belong_to_families),
        cmocka_unit_test(an_alias_ends_at_its_first_nul),
        cmocka_unit_test(processors_are_identified),
        cmocka_unit_test(patterns_match_whole_identities),
        cmocka_unit_test(tracepoints_are_found_by_id),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
