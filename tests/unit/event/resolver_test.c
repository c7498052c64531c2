#include "countertop/event/resolver.h"

#include <errno.h>

#include "support/described_pmus.h"
#include "support/failing_alloc.h"
#include "support/selection_text.h"
#include "support/unit.h"

struct row {
    const char *list;
    const char *expected;
};

static struct resolver *open_resolver(void)
{
    struct error err;
    struct resolver *resolver = resolver_open(NULL, &err);

    assert_non_null(resolver);
    return resolver;
}

static void check_rows(const struct row *rows, size_t count)
{
    struct resolver *resolver = open_resolver();

    for (size_t i = 0; i < count; i++)
        assert_resolves(resolver, rows[i].list, rows[i].expected);
    resolver_close(resolver);
}

static struct selection select_events(const char *list)
{
    struct resolver *resolver = open_resolver();
    struct selection selection = {0};
    struct error err;

    if (!resolver_add(resolver, list, &selection, &err))
        fail_msg("%s", err.cause);
    resolver_close(resolver);
    return selection;
}

static void names_modifiers_and_groups(void **state)
{
    static const struct row rows[] = {
        {"cycles", "cycles cpu:0:0"},
        {" CS , Faults ", "CS software:1:3; Faults software:1:2"},
        {"l1-DCACHE-load-misses", "l1-DCACHE-load-misses cpu:3:10000"},
        {"LLC-misses-write", "LLC-misses-write cpu:3:10102"},
        {"branch-misses,branch-load-misses",
         "branch-misses cpu:0:5; branch-load-misses cpu:3:10005"},
        {"r1A8:k", "r1A8:k cpu:4:1a8/UH"},
        {"cycles:u:pp", "cycles:u:pp cpu:0:0/KHpp"},
        {"cycles:IGDe", "cycles:IGDe cpu:0:0/IODe"},
        {"cs,cs,cs#2", "error: unknown event 'cs#2'"},
        {"cs,cs,cs", "cs software:1:3; cs#2 software:1:3; cs#3 software:1:3"},
        {"cs/name=a#2/,cs/name=a/,cs/name=a/",
         "a#2 software:1:3; a software:1:3; a#3 software:1:3"},
        {"{cycles,cs},faults,g{cs:u}",
         "cycles{1} cpu:0:0; cs{1} software:1:3; faults software:1:2; cs:u{2} software:1:3/KH"},
        {"{cycles:u,cs}:k", "cycles:uk{1} cpu:0:0/H; cs:k{1} software:1:3/UH"},
        {"{cycles,cs}:D", "cycles{1} cpu:0:0/D; cs{1} software:1:3"},
        {"software/config=2,config1=0/,cs",
         "software/config=2,config1=0/ software:1:2; cs software:1:3"},
        {"msr/tsc/,MSR/SMI/,smi", "msr/tsc/ msr:9:0; MSR/SMI/ msr:9:4; smi msr:9:4"},
        {"msr/event=smi,name='a,b/c'/", "a,b/c msr:9:4"},
        {"cpu/event=0x18e,umask=0x18/u", "cpu/event=0x18e,umask=0x18/u cpu:4:10000188e/KH"},
        {"mem:0x1000/8:w:u,cs", "mem:0x1000/8:w:u breakpoint:5:0:1000:8/KH; cs software:1:3"},
        {"mem:4096:rw/name=b/", "b breakpoint:5:0:1000:4"},
        {"power/energy-pkg,name=e/,slots", "e!unsupported; slots!unsupported"},
        {"duration_time", "duration_time!unsupported"},
        {"sched:sched_switch,sched:*", "sched:sched_switch!unsupported; sched:*!unsupported"},
    };

    (void)state;
    describe_virtual_machine();
    check_rows(rows, COUNT_OF(rows));
}

static void mistakes_are_named(void **state)
{
    static const struct row rows[] = {
        {"", "error: an event's name is missing"},
        {"cs,", "error: an event's name is missing"},
        {"cs,,faults", "error: an event's name is missing"},
        {"{}", "error: a group is empty"},
        {"{nosuch,cs}", "error: unknown event 'nosuch'"},
        {"{cs,faults},nosuch", "error: unknown event 'nosuch'"},
        {"cs/name=All/", "error: the name 'All' is reserved"},
        {"cs/name=%CPU/", "error: the name '%CPU' is reserved"},
        {"{cs", "error: a closing '}' is missing"},
        {"cs}", "error: a '}' closes no group"},
        {"{cs,{faults}}", "error: a group stands inside a group"},
        {"{cs}{faults}", "error: a ',' is missing"},
        {"{cs}:", "error: modifiers must follow"},
        {"{cs}:z", "error: 'z' is not a modifier"},
        {"cycles:U", "error: 'U' is not a modifier"},
        {"tsc:x", "error: 'x' is not a modifier"},
        {"cycles:pppp", "error: the highest precision is ppp"},
        {"iTLB-stores", "error: unknown event"},
        {"msr/tsc", "error: a closing '/' or quote is missing"},
        {"msr/tsc,/", "error: a term is missing"},
        {"msr/event=/", "error: has no value"},
        {"msr/event=1x/", "error: event=1x is not a 64-bit number"},
        {"msr/event=0x10000000000000000/", "error: is not a 64-bit number"},
        {"msr/umask=1/", "error: msr has no term 'umask'; its terms are event, config"},
        {"cycles/umask=1/", "error: a generic event has no term 'umask'"},
        {"cpu/umask=0x100/", "error: umask=0x100 is too big: the most is 0xff"},
        {"nopmu/event=1/", "error: unknown event 'nopmu/event=1/'"},
        {"r12345678123456789", "error: unknown event"},
        {"mem:zz", "error: malformed breakpoint"},
        {"mem:0x1000:wx", "error: not both"},
        {"cycels:u", "error: did you mean cycles?"},
        {"context_switches", "error: did you mean context-switches?"},
        {"migration", "error: did you mean migrations?"},
        {"msr/tsx,name=t/", "error: did you mean msr/tsc/"},
    };

    (void)state;
    describe_virtual_machine();
    check_rows(rows, COUNT_OF(rows));
}

static void sysfs_pmus_and_tracepoints(void **state)
{
    static const struct row rows[] = {
        {"cpu/event=0xa3,umask=6,cmask=6,inv/",
         "cpu/event=0xa3,umask=6,cmask=6,inv/ cpu:4:68006a3"},
        {"cpu/umask=1,config=0x3c/", "cpu/umask=1,config=0x3c/ cpu:4:13c"},
        {"cpu/r0x1a8/:u", "cpu/r0x1a8/:u cpu:4:1a8/KH"},
        {"mem-loads:pp", "mem-loads:pp cpu:4:1cd:3/pp"},
        {"cpu/ldlat=32,mem-loads/", "cpu/ldlat=32,mem-loads/ cpu:4:1cd:20"},
        {"cpu-cycles,cpu/cpu-cycles/,cpu/instructions/",
         "cpu-cycles cpu:0:0; cpu/cpu-cycles/ cpu:4:3c; cpu/instructions/ cpu:0:1"},
        {"needy", "error: it needs a value for 'cmask'"},
        {"cpu/needy,cmask=2/", "cpu/needy,cmask=2/ cpu:4:2000010"},
        {"misfit", "misfit!unsupported"},
        {"cha/clockticks/",
         "cha/clockticks/ uncore_cha_0:20:1 uncore_cha_1:21:1 uncore_cha_10:22:1"},
        {"uncore_cha_1/event=0x36,umask=0xc816fe01,name=o/", "o uncore_cha_1:21:c816fe00000136"},
        {"uncore_imc/clockticks/", "uncore_imc/clockticks/ uncore_imc_0:30:1"},
        {"cha_1*/event=2/", "cha_1*/event=2/ uncore_cha_1:21:2 uncore_cha_10:22:2"},
        {"clockticks", "error: name one, as in uncore_cha/clockticks/ or uncore_imc/clockticks/"},
        {"c*/event=1/", "error: the counts of cpu and uncore_cha_0 do not add up"},
        {"sched:sched_switch:k", "sched:sched_switch:k tracepoint:2:12d/UH"},
        {"SCHED:Sched_Switch,other:mixedcase",
         "SCHED:Sched_Switch tracepoint:2:12d; other:mixedcase tracepoint:2:130"},
        {"{sched:*:u}", "sched:sched_switch:u{1} tracepoint:2:12d/KH; sched:sched_wakeup:u{1} "
                        "tracepoint:2:12e/KH"},
        {"o*:*", "other:MixedCase tracepoint:2:130; other:sched_switch tracepoint:2:12f"},
        {"sched:sched_wakeup/name=w/", "w tracepoint:2:12e"},
        {"sched:enable", "error: unknown event"},
        {"sched:x*", "error: unknown event 'sched:x*'"},
        {"sched:sched_swich", "error: did you mean sched:sched_switch?"},
        {"sched_wakeup", "error: did you mean sched:sched_wakeup?"},
    };

    (void)state;
    describe_server();
    check_rows(rows, COUNT_OF(rows));
}

static void slots_leads_topdown(void **state)
{
    static const struct row rows[] = {
        {"topdown-retiring,cs,topdown-bad-spec",
         "slots{1} cpu:4:400; topdown-retiring{1} cpu:4:8000; cs software:1:3; topdown-bad-spec{1} "
         "cpu:4:8100"},
        {"topdown-retiring,slots", "slots{1} cpu:4:400; topdown-retiring{1} cpu:4:8000"},
        {"{cycles,topdown-retiring,slots}:D",
         "slots{1} cpu:4:400/D; cycles{1} cpu:0:0; topdown-retiring{1} cpu:4:8000"},
        {"cs,{cycles,r8000}",
         "cs software:1:3; slots{1} cpu:4:400; cycles{1} cpu:0:0; r8000{1} cpu:4:8000"},
        {"slots,r8000:u", "slots{1} cpu:4:400; slots:u{2} cpu:4:400/KH; r8000:u{2} cpu:4:8000/KH"},
        {"r8000,r8000",
         "slots{1} cpu:4:400; r8000{1} cpu:4:8000; slots#2{2} cpu:4:400; r8000#2{2} cpu:4:8000"},
    };

    (void)state;
    describe_server();
    check_rows(rows, COUNT_OF(rows));

    struct selection selection = select_events("topdown-retiring");
    assert_true(selection.events.items[0].must_lead);
    assert_false(selection.events.items[1].must_lead);
    selection_free(&selection);
}

static void each_core_type_has_its_encoding(void **state)
{
    static const struct row hybrid[] = {
        {"instructions", "instructions cpu_atom:0:a00000001 cpu_core:0:400000001"},
        {"LLC-loads", "LLC-loads cpu_atom:3:a00000002 cpu_core:3:400000002"},
        {"r3c", "r3c cpu_atom:10:3c cpu_core:4:3c"},
        {"cpu/event=0xc0/", "cpu/event=0xc0/ cpu_atom:10:c0 cpu_core:4:c0"},
        {"cpu_atom/instructions/", "cpu_atom/instructions/ cpu_atom:0:a00000001"},
        {"topdown-retiring",
         "slots{1} cpu_core:4:400; topdown-retiring{1} cpu_atom:10:c2 cpu_core:4:8000"},
        {"cpu_atom/topdown-retiring/", "cpu_atom/topdown-retiring/ cpu_atom:10:c2"},
        {"cpu_atom/slots/", "cpu_atom/slots/!unsupported"},
    };
    static const struct row big_little[] = {
        {"cycles", "cycles armv8_cortex_a53:0:800000000 armv8_cortex_a72:0:900000000"},
        {"INST_RETIRED", "INST_RETIRED armv8_cortex_a53:8:8 armv8_cortex_a72:9:8"},
        {"armv8_cortex_a72/event=0x11/", "armv8_cortex_a72/event=0x11/ armv8_cortex_a72:9:11"},
    };

    (void)state;
    describe_big_little();
    check_rows(big_little, COUNT_OF(big_little));
    describe_hybrid();
    check_rows(hybrid, COUNT_OF(hybrid));

    struct selection selection = select_events("cycles");
    const struct encoding *encodings = selection.events.items[0].encodings;
    assert_int_equal(encodings[0].cpus->words[0], 0xc);
    assert_int_equal(encodings[1].cpus->words[0], 0x3);
    assert_int_equal(encodings[0].role, PMU_CORE);
    selection_free(&selection);
}

static void s390_sets_need_authorization(void **state)
{
    static const struct row rows[] = {
        {"cycles,CPU_CYCLES", "cycles cpum_cf:0:0; CPU_CYCLES cpum_cf:8:0"},
        {"cpum_cf/aes_functions/", "cpum_cf/aes_functions/!unauthorized cpum_cf:8:4c"},
        {"KM_AES_256:k", "KM_AES_256:k pai_crypto:9:1009/UH"},
        {"cpum_cf/ECC_FUNCTION_COUNT/", "error: unknown event"},
    };

    (void)state;
    describe_mainframe();
    check_rows(rows, COUNT_OF(rows));
}

static void aliases_bring_their_properties(void **state)
{
    (void)state;
    describe_server();

    struct selection selection =
        select_events("power/energy-pkg/,heat,task-clock,{cs/period=7,call-graph=fp/}:W");
    const struct event_spec *events = selection.events.items;
    assert_string_equal(events[0].label.unit, "Joules");
    assert_true(events[0].label.scale == 0x1p-32);
    assert_true(events[0].per_package && events[0].label.shared && !events[0].label.level);
    assert_int_equal(events[0].encodings[0].role, PMU_SHARED);
    assert_int_equal(events[0].encodings[0].cpus->words[0], 0x5);
    assert_true(events[1].label.level && !events[1].per_package);
    assert_string_equal(events[2].label.unit, "ns");
    assert_true(events[2].label.scale == 1 && !events[2].label.shared);
    assert_int_equal(events[2].encodings[0].role, PMU_SOFTWARE);
    assert_true(events[3].weak_group);
    assert_int_equal(events[3].encodings[0].config.period, 7);
    assert_int_equal(selection.notes.count, 1);
    assert_contains(selection.notes.items[0], "call-graph");
    selection_free(&selection);
}

static void titles_tell_events_apart(void **state)
{
    static const char *const titles[] = {"instr",      "instr:u",      "instr:k", "ctx-sw",
                                         "",           "ctx-sw#2",     "",        "L1d-ld-m",
                                         "energy-pkg", "sched_switch", "",        ""};

    (void)state;
    describe_server();

    struct selection selection = select_events(
        "instructions,instructions:u,{instructions}:k,cs,context-switches,cs,faults/name=f/,"
        "L1-dcache-load-misses,power/energy-pkg/,sched:sched_switch,other:sched_switch,"
        "uncore_cha_1/clockticks/");
    assert_int_equal(selection.events.count, COUNT_OF(titles));
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        assert_string_equal(selection.events.items[i].label.title, titles[i]);
    selection_free(&selection);
}

static void masks_follow_hotplug(void **state)
{
    const char *root = describe_server();
    struct resolver *resolver = open_resolver();
    struct selection selection = {0};
    struct error err;

    (void)state;
    assert_true(resolver_add(resolver, "energy-pkg", &selection, &err));
    temp_write(root, "sys/devices/system/cpu/online", "0-1,3\n");
    temp_write(root, "sys/bus/event_source/devices/power/cpumask", "0,3\n");
    assert_true(resolver_add(resolver, "energy-pkg", &selection, &err));
    assert_int_equal(selection.events.items[1].encodings[0].cpus->words[0], 0x9);
    selection_free(&selection);
    resolver_close(resolver);
}

static void limits_are_named(void **state)
{
    struct buffer list = {0};
    struct error err;

    (void)state;
    describe_virtual_machine();
    for (int i = 0; i < MAX_EVENTS; i++)
        buffer_puts(&list, i ? ",cs" : "cs");

    struct resolver *resolver = open_resolver();
    struct selection selection = select_events(list.data);
    assert_string_equal(selection.events.items[MAX_EVENTS - 1].label.name, "cs#1024");
    assert_false(resolver_add(resolver, "faults", &selection, &err));
    assert_contains(err.cause, "the limit is 1024");
    assert_int_equal(selection.events.count, MAX_EVENTS);

    buffer_puts(&list, ",cs");
    assert_resolves(resolver, list.data, "error: too many events: the limit is 1024");
    buffer_clear(&list);
    buffer_fill(&list, 'x', 1 << 20);
    assert_resolves(resolver, list.data, "error: over the limit of 1024 bytes");
    buffer_free(&list);
    selection_free(&selection);
    resolver_close(resolver);
}

static bool is_taken(const struct event_entry *entry, void *resolver)
{
    struct selection selection = {0};
    struct error err;

    if (!resolver_add(resolver, entry->name, &selection, &err) && err.errnum == ENOENT &&
        strcmp(entry->name, "other:without_id") != 0)
        fail_msg("%s", err.cause);
    if (*entry->alias)
        assert_true(resolver_has(resolver, entry->alias));
    if (strcmp(entry->source, "hardware") == 0 || strcmp(entry->source, "cache") == 0 ||
        strcmp(entry->source, "software") == 0)
        assert_in_range(strlen(selection.events.items[0].label.title), 1, 8);
    selection_free(&selection);
    return true;
}

static void every_listed_name_is_known(void **state)
{
    (void)state;
    describe_server();

    struct resolver *resolver = open_resolver();
    assert_true(resolver_each(resolver, is_taken, resolver));
    assert_false(resolver_has(resolver, "misfit"));
    assert_false(resolver_has(resolver, "nosuch"));
    resolver_close(resolver);
}

static void lack_of_memory_never_changes_an_answer(void **state)
{
    static const char list[] =
        "{cycles,topdown-retiring}:u,power/energy-pkg/,cha/clockticks/,sched:*";

    (void)state;
    describe_server();
    for (long n = 0, failed = true; failed; n++) {
        struct resolver *resolver = open_resolver();
        struct selection selection = {0};
        struct error err;

        alloc_fail_after(n);
        const bool ok = resolver_add(resolver, list, &selection, &err);
        failed = alloc_failed();
        alloc_fail_after(-1);
        if (ok) {
            assert_int_equal(selection.events.count, 7);
            assert_true(selection.events.items[3].label.scale == 0x1p-32);
            assert_non_null(selection.events.items[3].encodings[0].cpus);
            assert_int_equal(selection.events.items[4].encoding_count, 3);
        } else {
            assert_int_equal(err.errnum, ENOMEM);
            assert_int_equal(selection.events.count, 0);
            assert_true(resolver_has(resolver, list));
        }
        selection_free(&selection);
        resolver_close(resolver);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_modifiers_and_groups),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(sysfs_pmus_and_tracepoints),
        cmocka_unit_test(slots_leads_topdown),
        cmocka_unit_test(each_core_type_has_its_encoding),
        cmocka_unit_test(s390_sets_need_authorization),
        cmocka_unit_test(aliases_bring_their_properties),
        cmocka_unit_test(titles_tell_events_apart),
        cmocka_unit_test(masks_follow_hotplug),
        cmocka_unit_test(limits_are_named),
        cmocka_unit_test(every_listed_name_is_known),
        cmocka_unit_test(lack_of_memory_never_changes_an_answer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
