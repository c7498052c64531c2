#include "event/vendor/vendor.h"

#include <errno.h>
#include <unistd.h>

#include "support/described_pmus.h"
#include "support/failing_alloc.h"
#include "support/selection_text.h"
#include "support/unit.h"

/* JSON is written here with ' for ", to be legible. */
static const char *write_json(const char *dir, const char *name, const char *text)
{
    struct buffer json = {0};

    for (; *text; text++)
        buffer_putc(&json, *text == '\'' ? '"' : *text);

    const char *path = temp_write(dir, name, buffer_text(&json));
    buffer_free(&json);
    return path;
}

static void check(const char *event_list, const char *list, const char *expected)
{
    struct error err;
    struct resolver *resolver = resolver_open(event_list, &err);

    if (!resolver)
        fail_msg("%s", err.cause);
    assert_resolves(resolver, list, expected);
    resolver_close(resolver);
}

static void check_refused(const char *event_list, const char *message)
{
    struct error err;

    assert_null(resolver_open(event_list, &err));
    assert_contains(err.cause, message);
    assert_int_equal(err.kind, ERROR_USAGE);
}

static void fields_become_terms(void **state)
{
    static const struct {
        const char *fields;
        const char *expected;
    } rows[] = {
        {"'EventCode': '0xA3', 'UMask': '6', 'CounterMask': '6', 'Invert': '1', 'EdgeDetect': '1'",
         "E cpu:4:68406a3"},
        {"'EventCode': '0x2A, 0x2B', 'UMask': '0x01,0x02', 'MSRIndex': '0x1a6,0x1a7', 'MSRValue': "
         "'0x73C000001'",
         "E cpu:4:12a:73c000001"},
        {"'EventCode': '0xcd', 'UMask': '1', 'MSRIndex': '0x3F6', 'MSRValue': '0x20'",
         "E cpu:4:1cd:20"},
        {"'eventcode': 60, 'UMASK': null, 'Invert': true", "E cpu:4:80003c"},
        {"'EventCode': '1', 'AnyThread': '0', 'PortMask': '0x00', 'Filter': 'na'", "E cpu:4:1"},
        {"'Unit': 'iMC', 'EventCode': '0x35', 'UMask': '0x01', 'UMaskExt': '0x00C817FE'",
         "E uncore_imc_0:30:c817fe00000135"},
        {"'Unit': 'iMC', 'EventCode': '0x35', 'Filter': 'Filter1', 'FILTER_VALUE': '0x40433'",
         "E uncore_imc_0:30:35:4043300000000"},
        {"'Unit': 'iMC', 'EventCode': '0x35', 'Filter': 'config1=0x7'", "E uncore_imc_0:30:35:7"},
        {"'Unit': 'iMC', 'UMask': '1', 'Counter': 'FIXED'", "E uncore_imc_0:30:ff"},
        {"'Unit': 'iMC', 'CounterType': 'FREERUN'", "E!unsupported"},
        {"'Unit': 'UPI LL', 'EventCode': '1'", "E!unsupported"},
        {"'EventCode': '1', 'AnyThread': '1'", "E!unsupported"},
        {"'EventCode': '0x1c0'", "E!unsupported"},
        {"'EventCode': 'c0'", "E!unsupported"},
        {"'EventCode': ['1']", "E!unsupported"},
        {"'EventCode': '1', 'MSRIndex': '0x999', 'MSRValue': '1'", "E!unsupported"},
    };
    const char *dir = temp_dir();

    (void)state;
    describe_server();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct buffer json = {0};

        buffer_printf(&json, "{'Header': {}, 'Events': [{'EventName': 'E', %s}]}", rows[i].fields);
        check(write_json(dir, "list.json", json.data), "E", rows[i].expected);
        buffer_free(&json);
    }
}

static void names_take_terms_and_any_case(void **state)
{
    const char *path =
        write_json(temp_dir(), "list.json",
                   "[{'EventName': 'INST_RETIRED.ANY', 'UMask': '1'},"
                   " {'EventName': 'inst_retired.any', 'EventCode': '9'},"
                   " {'EventName': 'OFFCORE_RESPONSE', 'EventCode': '0xb7', 'UMask': '1'}]");

    (void)state;
    describe_server();
    check(path, "Inst_Retired.Any:u", "Inst_Retired.Any:u cpu:4:c0/KH");
    check(path, "cpu/inst_retired.any,cmask=1,name=a/", "a cpu:4:10000c0");
    check(path, "inst_retired.any/inv,name=a/", "a cpu:4:8000c0");
    check(path, "cha/inst_retired.any/", "error: unknown event");
    check(path, "inst_retired.ayn", "error: did you mean INST_RETIRED.ANY");
    check(path, "offcore_response", "error: it needs a value for 'offcore_rsp'");
    check(path, "offcore_response/offcore_rsp=5,name=o/", "o cpu:4:1b7:5");
}

static void intel_mapfile_gives_each_core_type_its_file(void **state)
{
    const char *dir = temp_dir();
    const char *atom = write_json(dir, "M/events/m_gracemont_core.json",
                                  "{'Events': [{'EventName': 'E', 'EventCode': '1'}]}");
    struct error err;
    size_t count = 0;

    (void)state;
    describe_hybrid();
    write_json(dir, "M/events/big.json", "{'Events': [{'EventName': 'E', 'EventCode': '2'}]}");
    write_json(dir, "M/metrics/perf/m_perf.json",
               "[{'MetricName': 'm', 'MetricExpr': 'E / 2', 'ScaleUnit': '100%'}]");
    temp_write(dir, "wrong.json", "not for this CPU");
    temp_write(
        dir, "mapfile.csv",
        "\xef\xbb\xbf"
        "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name\r\n"
        "\r\n# a comment\r\n"
        "GenuineIntel-6-9,V1,/wrong.json,core,,,\r\n"
        "GenuineIntel-6-97-[3-9],V1,/wrong.json,core,,,\r\n"
        "GenuineIntel-6-97,V1,/wrong.json,offcore,,,\r\n"
        "GenuineIntel-6-97,V1,/M/events/m_gracemont_core.json,hybridcore,0x20,1,Atom\r\n"
        "\"genuineintel-6-97-[012]\"; V1; \"/M/events/big.json\"; HybridCore; 0x40; 1; CORE\r\n"
        "GenuineIntel-6-97,V1,/M/events/absent.json,uncore,,,\r\n"
        "GenuineIntel-6-97,V1,/M/metrics/m.json,metrics,0x40,1,Core");
    check(dir, "e", "e cpu_atom:10:1 cpu_core:4:2");
    check(dir, "cpu_core/e/", "cpu_core/e/ cpu_core:4:2");
    check(atom, "e", "e cpu_atom:10:1");

    struct resolver *resolver = resolver_open(dir, &err);
    const struct vendor_metric *metric = resolver_metrics(resolver, &count);
    assert_int_equal(count, 1);
    assert_string_equal(metric->formula, "E / 2");
    assert_string_equal(metric->scale_unit, "100%");
    assert_string_equal(metric->pmu, "cpu_core");
    resolver_close(resolver);

    describe_server();
    check_refused(dir, "has no row for this CPU, GenuineIntel-6-8F-8");
}

static void linux_mapfile_takes_its_first_match(void **state)
{
    const char *dir = temp_dir();

    (void)state;
    describe_virtual_machine();
    temp_write(dir, "x86/mapfile.csv",
               "AuthenticAMD-25-[[:xdigit:]],v1,zen3,core\n"
               "AuthenticAMD-25-[[:xdigit:]]+,v1,zen4,core\n"
               "AuthenticAMD-.*,v1,other,core\n");
    check_refused(dir, "x86/zen4, which is not there");
    write_json(dir, "x86/zen4/a.json", "[{'EventName': 'a', 'EventCode': '0x18e'}]");
    write_json(dir, "x86/zen4/metricgroups.json", "{'Group': 'Its description'}");
    write_json(dir, "x86/other/b.json", "[{'EventName': 'b'}]");
    check(dir, "a", "a cpu:4:10000008e");
    check(temp_path(dir, "x86"), "b", "error: unknown event");
    check(temp_path(dir, "x86/other"), "b", "b cpu:4:0");
}

static void arm_core_types_each_have_a_list(void **state)
{
    const char *dir = temp_dir();

    (void)state;
    describe_big_little();
    temp_write(dir, "mapfile.csv",
               "0x00000000410fd030,v1,arm/a53,core\n0x00000000410fd080,v1,arm/a72,core\n");
    write_json(dir, "common.json",
               "[{'EventName': 'SHARED', 'EventCode': '0x10'}, {'EventName': 'UNUSED'}]");
    write_json(dir, "arm/a53/a.json", "[{'ArchStdEvent': 'SHARED'}]");
    write_json(dir, "arm/a72/a.json",
               "[{'ArchStdEvent': 'shared'}, {'EventName': 'BIG', 'EventCode': '0xc1'}]");
    check(dir, "shared,big",
          "shared armv8_cortex_a53:8:10 armv8_cortex_a72:9:10; big armv8_cortex_a72:9:c1");
    check(dir, "unused", "error: unknown event");
    check_refused(temp_path(dir, "arm/a53/a.json"), "the standard event 'SHARED'");
}

static void skylake_filters_move_to_the_upper_half(void **state)
{
    static const char json[] = "[{\"MetricName\": \"m\", \"MetricExpr\": "
                               "\"cha@UNC_CHA_TOR_INSERTS.IA\\\\,config1\\\\=0x40432@ / "
                               "cha@UNC_CHA_TOR_INSERTS.IA\\\\,config1\\\\=0x4043100000000@\"}]";
    struct vendor_list list = {0};
    struct error err;

    (void)state;
    assert_true(vendor_parse(&list, &(struct vendor_file){.name = "f", .core_pmu = "cpu"}, json,
                             strlen(json), &err));
    assert_string_equal(list.metrics.items[0].formula,
                        "cha@UNC_CHA_TOR_INSERTS.IA\\,config1\\=0x4043200000000@ / "
                        "cha@UNC_CHA_TOR_INSERTS.IA\\,config1\\=0x4043100000000@");
    vendor_free(&list);
}

static void files_read_as_people_save_them(void **state)
{
    static const char ascii[] = "[{\"EventName\": \"E\", \"EventCode\": \"7\"}]";
    const char *dir = temp_dir();
    struct buffer text = {0};

    (void)state;
    describe_server();
    check(
        write_json(
            dir, "f",
            "\xef\xbb\xbf\r\n\r\n{'EVENTS': [\r\n{'eventname': ' e ', 'EVENTCODE': '0X7 '}\r\n]}"),
        "E", "E cpu:4:7");

    for (int big_endian = 0; big_endian < 2; big_endian++) {
        buffer_clear(&text);
        buffer_puts(&text, big_endian ? "\xfe\xff" : "\xff\xfe");
        for (const char *at = ascii; *at; at++)
            buffer_add(&text, (char[]){big_endian ? 0 : *at, big_endian ? *at : 0}, 2);
        check(temp_write_bytes(dir, "f", text.data, text.length), "E", "E cpu:4:7");

        /* Half a character, and half a code unit, as a shell's >> adds. */
        buffer_add(&text, big_endian ? "\xd8\0\0 \n" : "\0\xd8 \0\n", 5);
        check(temp_write_bytes(dir, "f", text.data, text.length), "E", "E cpu:4:7");
    }

    buffer_clear(&text);
    buffer_puts(&text, "[{'EventName': 'E', 'EventCode': '7', 'BriefDescription': '");
    buffer_fill(&text, 'x', 1 << 20);
    buffer_puts(&text, "'}]");
    check(write_json(dir, "f", text.data), "E", "E cpu:4:7");
    buffer_free(&text);
}

static void bad_files_are_named(void **state)
{
    const char *dir = temp_dir();

    (void)state;
    describe_server();
    check_refused(dir, "holds neither a mapfile.csv nor a list of events");
    check_refused(temp_path(dir, "absent"), "absent");
    check_refused(write_json(dir, "f", ""), "f:1: not valid JSON");
    check_refused(write_json(dir, "f", "[\n{'EventName': 'E'},\n]"), "f:3: not valid JSON");
    check_refused(write_json(dir, "f", "[{'EventName': 'E'}\n{}]"), "f:2: not valid JSON: ','");
    check_refused(write_json(dir, "f", "[{},\n{\n'EventName': E}]"), "f:3: not valid JSON");
    check_refused(write_json(dir, "f", "{'V': 1,\n'Events': [{}"), "f:2: not valid JSON");
    check_refused(write_json(dir, "f", "{'V': 1.5,\n7: []}"), "f:2: not valid JSON: a name");
    check_refused(write_json(dir, "f", "[{'EventName': 'E'}]\n\n[]"), "f:3: not valid JSON: end");
    check_refused(write_json(dir, "f", "{'Other': [{'EventName': 'E'}]}"), "f: it has no entry");
    check_refused(write_json(dir, "f", "[{'EventName': 'caf\xe9'}]"), "unable to decode byte 0xe9");
    check_refused(write_json(dir, "f", "[1, {}]"), "has no entry with an EventName");
    check_refused(write_json(dir, "f", "{'Metrics': [{'MetricName': 'm', 'Level': 1}]}"),
                  "and a formula");
    assert_int_equal(truncate(temp_path(dir, "f"), MAX_JSON_BYTES + 1), 0);
    check_refused(temp_path(dir, "f"), "64 MiB");
}

static void lack_of_memory_loses_no_event_silently(void **state)
{
    const char *dir = temp_dir();

    (void)state;
    describe_virtual_machine();
    temp_write(dir, "mapfile.csv", "AuthenticAMD-25-11,v1,zen4,core\n");
    write_json(dir, "zen4/a.json",
               "[{'EventName': 'a', 'UMask': 1}, {'MetricName': 'm', 'MetricExpr': 'a'}]");
    for (long n = 0, failed = true; failed; n++) {
        struct error err;

        alloc_fail_after(n);
        struct resolver *resolver = resolver_open(dir, &err);
        failed = alloc_failed();
        alloc_fail_after(-1);
        if (resolver)
            assert_resolves(resolver, "a", "a cpu:4:100");
        else
            assert_int_equal(err.errnum, ENOMEM);
        resolver_close(resolver);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_become_terms),
        cmocka_unit_test(names_take_terms_and_any_case),
        cmocka_unit_test(intel_mapfile_gives_each_core_type_its_file),
        cmocka_unit_test(linux_mapfile_takes_its_first_match),
        cmocka_unit_test(arm_core_types_each_have_a_list),
        cmocka_unit_test(skylake_filters_move_to_the_upper_half),
        cmocka_unit_test(files_read_as_people_save_them),
        cmocka_unit_test(bad_files_are_named),
        cmocka_unit_test(lack_of_memory_loses_no_event_silently),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
