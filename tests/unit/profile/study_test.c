#include "support/unit.h"

#include <inttypes.h>

#include "countertop/base/text.h"
#include "countertop/profile/study.h"
#include "profile/report/ranking.h"
#include "support/described_pmus.h"

#define PMUS "sys/bus/event_source/devices/"

static const char *describe(const struct tree_file *files, size_t count, const char *cpuinfo)
{
    const char *root = temp_tree(files, count);

    temp_write(root, "proc/cpuinfo", cpuinfo);
    temp_write(root, "sys/devices/system/cpu/online", "0-1\n");
    setenv("COUNTERTOP_ROOT", root, 1);
    return root;
}

static const char *zen3(void)
{
    static const struct tree_file files[] = {
        {PMUS "cpu/type", "4"},
        {PMUS "cpu/format/event", "config:0-7,32-35"},
        {PMUS "cpu/format/umask", "config:8-15"},
        {PMUS "ibs_fetch/type", "11"},
        {PMUS "ibs_fetch/format/rand_en", "config:57"},
        {PMUS "ibs_op/type", "12"},
        {PMUS "ibs_op/format/cnt_ctl", "config:19"},
    };

    return describe(files, COUNT_OF(files),
                    "vendor_id : AuthenticAMD\ncpu family : 25\nmodel : 1\n");
}

static const char *zen4(void)
{
    return temp_write(zen3(), PMUS "ibs_op/format/l3missonly", "config:16");
}

static const char *skylake(void)
{
    static const struct tree_file files[] = {
        {PMUS "cpu/type", "4"},
        {PMUS "cpu/format/event", "config:0-7"},
        {PMUS "cpu/format/umask", "config:8-15"},
        {PMUS "cpu/format/ldlat", "config1:0-15"},
        {PMUS "cpu/format/frontend", "config1:0-23"},
        {PMUS "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
        {PMUS "cpu/events/mem-stores", "event=0xd0,umask=0x82"},
    };

    return describe(files, COUNT_OF(files),
                    "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 85\nstepping : 4\n");
}

static const char *sapphire_rapids(void)
{
    return temp_write(skylake(), "proc/cpuinfo",
                      "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 143\nstepping : 8\n");
}

static const char *granite_rapids(void)
{
    return temp_write(skylake(), "proc/cpuinfo",
                      "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 173\nstepping : 1\n");
}

static const char *hybrid(const char *cpuinfo)
{
    static const struct tree_file files[] = {
        {PMUS "cpu_core/type", "4"},
        {PMUS "cpu_core/cpus", "0"},
        {PMUS "cpu_core/format/event", "config:0-7"},
        {PMUS "cpu_core/format/umask", "config:8-15"},
        {PMUS "cpu_core/format/frontend", "config1:0-23"},
        {PMUS "cpu_atom/type", "10"},
        {PMUS "cpu_atom/cpus", "1"},
    };

    return describe(files, COUNT_OF(files), cpuinfo);
}

static const char *alder_lake(void)
{
    return hybrid("vendor_id : GenuineIntel\ncpu family : 6\nmodel : 151\nstepping : 2\n");
}

static const char *meteor_lake(void)
{
    return hybrid("vendor_id : GenuineIntel\ncpu family : 6\nmodel : 170\nstepping : 4\n");
}

/* It has no mem-loads-aux. */
static const char *meteor_lake_with_loads(void)
{
    const char *root = meteor_lake();

    temp_write(root, PMUS "cpu_core/format/ldlat", "config1:0-15");
    temp_write(root, PMUS "cpu_core/events/mem-stores", "event=0xcd,umask=0x2");
    return temp_write(root, PMUS "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
}

static const char *skylake_without_pmu(void)
{
    return describe(NULL, 0,
                    "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 85\nstepping : 4\n");
}

static const char *guest_without_pebs(void)
{
    return temp_write(skylake(), PMUS "cpu/caps/max_precise", "0");
}

/* "TYPE:CONFIG:CONFIG1", then "p" if precise and "g" if grouped, for each event. */
static void describe_selection(const struct selection *selection, struct buffer *out)
{
    VECTOR_FOR_EACH (spec, &selection->events) {
        const struct perf_config *config = &spec->encodings[0].config;

        buffer_printf(out, "%s%" PRIu32 ":%" PRIx64 ":%" PRIx64 "%s%s", out->length ? " " : "",
                      config->type, config->config, config->config1, config->precise_ip ? "p" : "",
                      spec->group ? "g" : "");
    }
}

static void each_machine_gets_its_own_events(void **state)
{
    static const struct {
        const char *(*machine)(void);
        const char *study;
        const char *events; /* NULL if it is not to be had */
    } cases[] = {
        {describe_virtual_machine, "default", "1:0:0"},
        {describe_virtual_machine, "faults", "1:2:0"},
        {describe_virtual_machine, "memory", NULL},
        {describe_big_little, "branches", NULL},
        {zen3, "flamegraph", "0:0:0"},
        {zen3, "frontend", "11:200000000000000:0"},
        {zen3, "branches", "12:80000:0"},
        {zen3, "memory", "12:80000:0"},
        {zen3, "c2c", "12:80000:0"},
        {zen4, "c2c", "12:90000:0"},
        {zen4, "tiers", "12:90000:0"},
        {skylake, "frontend", "4:1c6:11p 4:1c6:12p 4:1c6:13p 4:1c6:14p 4:1c6:15p"},
        {alder_lake, "frontend", "4:1c6:11p 4:1c6:12p 4:1c6:13p 4:1c6:14p 4:1c6:15p"},
        {granite_rapids, "frontend", "4:3c6:11p 4:3c6:12p 4:3c6:13p 4:3c6:14p 4:3c6:15p"},
        {meteor_lake, "frontend", "4:3c6:11p 4:3c6:12p 4:3c6:13p 4:3c6:14p 4:3c6:15p"},
        {skylake, "branches", "4:4c5:0p 4:4c4:0p"},
        {sapphire_rapids, "branches", "4:c5:0p 4:c4:0p"},
        {skylake, "memory", "4:1cd:3p"},
        {skylake, "c2c", "4:1cd:1ep 4:82d0:0p"},
        {skylake, "tiers", "4:2d3:0p"},
        {meteor_lake_with_loads, "memory", "4:1cd:3p"},
        {meteor_lake_with_loads, "c2c", "4:1cd:1ep 4:2cd:0p"},
        {alder_lake, "branches", NULL},
        {skylake_without_pmu, "frontend", NULL},
        {guest_without_pebs, "memory", NULL},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct selection selection = {0};
        struct buffer got = {0};
        struct error err;

        cases[i].machine();

        struct resolver *resolver = resolver_open(NULL, &err);
        if (!study_select(cases[i].study, resolver, &selection, &err))
            assert_contains(err.cause, "needs");
        describe_selection(&selection, &got);
        if (strcmp(buffer_text(&got), cases[i].events ?: "") != 0)
            fail_msg("case %zu, %s: '%s'", i, cases[i].study, buffer_text(&got));
        buffer_free(&got);
        selection_free(&selection);
        resolver_close(resolver);
    }
}

static bool check_study(const struct set_entry *entry, void *count)
{
    struct selection selection = {0};
    struct error err;
    struct resolver *resolver = resolver_open(NULL, &err);
    struct study *study = study_open(entry->name, &err);

    assert_true(*entry->description);
    assert_true(!*study_table(study) || ranking_kind_find(study_table(study)));

    /* It gets past the last variant only if every formula is sound. */
    while (study_next(study, resolver, &selection, &err))
        continue;
    assert_contains(err.cause, "' needs ");
    assert_false(text_ends_with(err.cause, "needs "));
    selection_free(&selection);
    study_close(study);
    resolver_close(resolver);
    return ++*(int *)count;
}

static void every_study_is_complete(void **state)
{
    int count = 0;

    (void)state;
    assert_true(study_each(check_study, &count));
    assert_true(count >= 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_machine_gets_its_own_events),
        cmocka_unit_test(every_study_is_complete),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
