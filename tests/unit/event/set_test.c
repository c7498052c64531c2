/* Sets and metrics on a described server: two sockets of two cores, with three CHA boxes. */
#include "countertop/event/set.h"

#include <glob.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "countertop/base/clock.h"
#include "countertop/frame/column.h"
#include "countertop/frame/metric.h"
#include "countertop/kernel/sysfs.h"
#include "event/sets/builder.h"
#include "support/failing_alloc.h"
#include "support/unit.h"

#define PMU(name, file) SYSFS_PMUS "/" name "/" file
#define BOX(name, type)                                                                            \
    {PMU(name, "type"), type}, {PMU(name, "cpumask"), "0,2"},                                      \
        {PMU(name, "format/event"), "config:0-7"},                                                 \
        {PMU(name, "format/umask"), "config:8-15,32-63"},                                          \
        {PMU(name, "format/thresh"), "config:24-31"},                                              \
    {                                                                                              \
        PMU(name, "events/ticks"), "event=1"                                                       \
    }
#define CPU(number, package)                                                                       \
    {SYSFS_CPUS "/cpu" number "/topology/thread_siblings_list", number},                           \
    {                                                                                              \
        SYSFS_CPUS "/cpu" number "/topology/physical_package_id", package                          \
    }

static const struct tree_file server[] = {
    {"proc/cpuinfo", "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\n"
                     "model name\t: Xeon @ 2.10GHz\nstepping\t: 8\n"},
    {SYSFS_CPUS "/online", "0-3"},
    {SYSFS_CPUS "/present", "0-4"},
    CPU("0", "0"),
    CPU("1", "0"),
    CPU("2", "1"),
    CPU("3", "1"),
    {PMU("cpu", "type"), "4"},
    {PMU("cpu", "format/event"), "config:0-7"},
    {PMU("cpu", "format/umask"), "config:8-15"},
    {PMU("cpu", "events/slots"), "event=0,umask=4"},
    {PMU("cpu", "events/topdown-retiring"), "event=0,umask=0x80"},
    {PMU("cpu", "events/topdown-bad-spec"), "event=0,umask=0x81"},
    {PMU("cpu", "events/halved"), "event=7"},
    {PMU("cpu", "events/halved.scale"), "0.5"},
    BOX("uncore_cha_0", "20"),
    BOX("uncore_cha_1", "21"),
    BOX("uncore_cha_5", "22"),
};

struct bench {
    struct resolver *resolver;
    struct selection selection;
    struct builder *builder;
    struct error err;
};

static int describe_server(void **state)
{
    (void)state;
    setenv("XDG_CONFIG_HOME", temp_dir(), 1);
    return setenv("COUNTERTOP_ROOT", temp_tree(server, COUNT_OF(server)), 1);
}

static void bench_open(struct bench *bench, const char *event_list)
{
    *bench = (struct bench){.resolver = resolver_open(event_list, &bench->err)};
    assert_non_null(bench->resolver);
    bench->builder = builder_open(bench->resolver, &bench->selection, NULL, &bench->err);
}

static void bench_close(struct bench *bench)
{
    builder_close(bench->builder);
    selection_free(&bench->selection);
    resolver_close(bench->resolver);
}

static bool add_set(struct bench *bench, const char *name)
{
    return builder_add_set(bench->builder, name, true, &bench->err);
}

/* Words of a request are separated by semicolons: "e LIST", "s SET", "d DEFINITION", "m METRIC". */
static bool request(struct bench *bench, const char *words)
{
    char *rest = arena_strdup(&bench->builder->arena, words);
    bool done = rest || error_no_memory(&bench->err);

    for (const char *word; done && (word = strsep(&rest, ";"));)
        if (*word == 'e')
            done = resolver_add(bench->resolver, word + 2, &bench->selection, &bench->err);
        else if (*word == 's')
            done = add_set(bench, word + 2);
        else if (*word == 'd')
            done = builder_define(bench->builder, word + 2, &bench->err);
        else
            done = builder_add_metric(bench->builder, word + 2, &bench->err);
    return done;
}

/* Hidden events are in parentheses, and @N is a group. The metrics and notes follow. */
static void describe(const struct selection *selection, struct buffer *out)
{
    VECTOR_FOR_EACH (event, &selection->events) {
        buffer_printf(out, event->label.hidden ? "(%s)" : "%s", event->label.name);
        if (event->group)
            buffer_printf(out, "@%u", event->group);
        buffer_puts(out, " ");
    }
    VECTOR_FOR_EACH (metric, &selection->metrics)
        buffer_printf(out, "| %s = %s ", metric->label.name, metric->label.formula);
    VECTOR_FOR_EACH (note, &selection->notes)
        buffer_printf(out, "| %s ", *note);
}

static void check_request(const char *event_list, const char *words, const char *want)
{
    struct buffer got = {0};
    struct bench bench;

    bench_open(&bench, event_list);
    if (request(&bench, words))
        describe(&bench.selection, &got);
    else
        buffer_printf(&got, "%s; %s", bench.err.cause, bench.err.remedy);
    assert_contains(buffer_text(&got), want);
    buffer_free(&got);
    bench_close(&bench);
}

static void stored_formulas_name_only_selected_events(void **state)
{
    static const char *const cases[][2] = {
        {"e cs;m r=page-faults/cs", "cs (page-faults) | r = page\\-faults / cs "},
        {"e cs;m r=CONTEXT-SWITCHES-faults", "cs (faults) | r = cs - faults "},
        {"e cs,cs;m r=cs\\#2", "cs cs#2 | r = cs\\#2 "},
        {"m a=cs+1;m b=2*a", "(cs) | a = cs + 1 | b = 2 * (cs + 1) "},
        {"d k=2;d k=3*j;d j=4;m r=k*cs", "(cs) | r = 12 * cs "},
        {"m r=nosuch if has_event(nosuch) else cs", "(cs) | r = cs "},
        {"m r=cs if has_event(cpu@slots@) else #nosuch * source_count(x)", "(cs) | r = cs "},
        {"m r=cs * (#num_cpus + 10*#num_cpus_online + 100*#num_cores + 1000*#NUM_PACKAGES)",
         "r = cs * 2445 "},
        {"m r=cs * (#smt_on + 10*#core_wide + 100*#has_pmem + 1000*#num_dies)", "r = cs * 2010 "},
        {"m r=cs / #system_tsc_freq", "r = cs / 2100000000 "},
        {"d slots=5;m r=cs / #slots", "r = cs / 5 "},
        {"m r=cs * strcmp_cpuid_str(GenuineIntel\\-6\\-8F) + strcmp_cpuid_str(GenuineIntel-6-8)",
         "r = cs * 1 + 0 "},
        {"m r=halved * scale_of(halved)", "r = halved * 0.5 "},
        {"m r=ticks / (source_count(ticks) * #num_packages)", "r = ticks / (3 * each_socket(1)) "},
        {"m r=ticks if #num_packages > 1 else cs", "(ticks) | r = ticks "},
        {"m r=topdown-retiring / (topdown-bad-spec + slots)",
         "(slots)@1 (topdown-retiring)@1 (topdown-bad-spec)@1 | r"},
        {"s default;m ipc=2*instructions/cycles",
         "page-faults runqueue-time | ipc = 2 * instructions / cycles "},
        {"e page-faults;s default", "page-faults cycles instructions cache-misses branch-misses "
                                    "context-switches cpu-migrations runqueue-time | ipc"},
        {"e faults/name=cycles/;s default", "| ipc = instructions / cycles\\#2 "},
        {"m r=nosuch", "metric 'r': unknown event 'nosuch'"},
        {"m r=cache-mises/cs", "unknown event 'cache-mises'; did you mean cache-misses"},
        {"m r=cpu/slots/cs", "write cpu/EVENT/ as cpu@EVENT@"},
        {"m r=#slots", "does not tell its #slots; give it with --define slots=VALUE"},
        {"m r=#nosuch", "unknown literal #nosuch"},
        {"m r=socket(cs)", "counted by socket, not 'cs'"},
        {"e cs;m cs=1", "metric 'cs': that name is taken"},
        {"m r=1;m R=2", "another metric of that name"},
        {"m nosuch", "unknown metric 'nosuch'; write -m NAME=FORMULA"},
        {"d a=b;d b=a;m r=a", "is defined by itself"},
        {"d k", "expected NAME=VALUE"},
        {"d k=1+", "the definition of 'k': expected a number"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_request(NULL, cases[i][0], cases[i][1]);
}

static void definitions_that_double_are_cut_short(void **state)
{
    struct buffer words = {0};

    (void)state;
    for (int i = 0; i < 60; i++)
        buffer_printf(&words, "d v%d=v%d+v%d%*s;", i, i + 1, i + 1, 200, "");
    buffer_puts(&words, "d v60=1;m r=v0");
    check_request(NULL, words.data, "over 4 MiB");
    buffer_free(&words);
}

static void set_files_are_applied_or_refused_by_line(void **state)
{
    static const char *const cases[][2] = {
        {"[EVENTS]\r\nEvent switches = cs\r\nevent = faults\r\n[Metric r]\r\nformula = "
         "faults/switches",
         "switches faults | r = faults / switches "},
        {"[events]\nevent = cs, nosuch, faults\n[metric r]\nformula = cs/nosuch",
         "cs faults | set mine leaves out what this machine lacks: nosuch, r"},
        {"[events]\ngroup = g\nevent = cs\n[events]\nevent = dummy\n[events]\ngroup = g\nevent = "
         "faults",
         "cs@1 dummy faults@1 "},
        {"[events]\nwhen = #smt_on\nevent = cs\n[events]\nhidden = YES\nevent = faults",
         "(faults) "},
        {"[events]\nevery = cpu\nexcept = top*\nexcept = SLOTS\nmodifiers = u", "cpu.halved "},
        {"[set]\ninclude = branches\n[events]\nevent = cs",
         "branches branch-misses cs | branch-miss-rate"},
        {"[metric r]\nformula = cs", "(cs) | r = cs "},
        {"[set]\nwhen = no\nneeds = luck", "set 'mine' needs luck; "},
        {"[events]\nevent = cycels", "nothing to count here: unknown event 'cycels'"},
        {"[set]\ninclude = mine", "mine.ini:2: set 'mine' is included twice"},
        {"[set]\n\ninclude = nosuch",
         "mine.ini:3: unknown set 'nosuch'; the sets are branches, cache"},
        {"event = cs", "mine.ini:1: 'event' must follow a heading"},
        {"[event]", "mine.ini:1: unknown section [event]"},
        {"[events]\nevnet = cs",
         "mine.ini:2: unknown key 'evnet' in [events]; its keys are event,"},
        {"[events]\ngroup = a\ngroup = b", "mine.ini:2: 'group' is set again on line 3"},
        {"[events]\nevent = cs:z", "mine.ini:2: event 'cs:z'"},
        {"[events]\nevent two = cs,faults", "mine.ini:2: 'two' can name only one event"},
        {"[events]\nevent = cs\nhidden = maybe", "mine.ini:3: 'maybe' is not yes, no or a formula"},
        {"[metric r]\ntitle = R", "mine.ini:1: [metric r] has no formula"},
        {"[metric r]\nformula = cs\nscale = 1,5", "mine.ini:3: scale: '1,5' is not a number"},
        {"[metric r]\n\nformula = cs +", "mine.ini:3: metric 'r': expected a number"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        temp_write(getenv("XDG_CONFIG_HOME"), "countertop/sets/mine.ini", cases[i][0]);
        check_request(NULL, "s mine", cases[i][1]);
    }
}

static bool list_set(const struct set_entry *entry, void *context)
{
    buffer_printf(context, "%s=%s\n", entry->name, entry->description);
    return true;
}

static void a_set_of_the_users_hides_and_may_extend_a_built_in_one(void **state)
{
    struct buffer list = {0};

    (void)state;
    temp_write(getenv("XDG_CONFIG_HOME"), "countertop/sets/TLB.INI",
               "[set]\ndescription = Mine\ninclude = tlb\n[events]\nevent = cs");
    check_request(NULL, "s tlb", "iTLB-load-misses cs |");
    assert_true(set_each(list_set, &list));
    assert_contains(list.data, "common ones\nTLB=Mine\ntopdown=Where");
    buffer_free(&list);
}

static void vendor_metrics_bring_their_scale_and_those_they_name(void **state)
{
    const char *list = temp_write(
        temp_dir(), "metrics.json",
        "[{\"MetricName\": \"width\", \"MetricExpr\": \"6 * cycles\", \"ScaleUnit\": \"9x\"},"
        " {\"MetricName\": \"used\", \"MetricExpr\": \"instructions / width\","
        "  \"ScaleUnit\": \"100%\"}]");
    struct bench bench;

    (void)state;
    check_request(list, "m USED", "| used = instructions / (6 * cycles) ");
    check_request(list, "m use", "did you mean used?");
    bench_open(&bench, list);
    assert_true(request(&bench, "m used"));
    assert_true(bench.selection.metrics.items[0].label.scale == 100);
    assert_string_equal(bench.selection.metrics.items[0].label.unit, "%");
    bench_close(&bench);
}

static size_t parse_metrics_in(const char *path)
{
    json_t *file = json_load_file(path, 0, NULL);
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(file); i++) {
        const char *text =
            json_string_value(json_object_get(json_array_get(file, i), "MetricExpr"));
        struct arena arena = {0};
        step_list steps = {0};
        struct error err;

        if (text && !formula_parse(text, NULL, &arena, &steps, &err))
            fail_msg("%s: %s", text, err.cause);
        count += text != NULL;
        VECTOR_FREE(&steps);
        arena_free(&arena);
    }
    json_decref(file);
    return count;
}

static void every_published_metric_parses(void **state)
{
    glob_t files;
    size_t count = 0;

    (void)state;
    glob(temp_path(shared_data_path("intel-perfmon"), "*/metrics/perf/*.json"), 0, NULL, &files);
    glob(temp_path(shared_data_path("linux-pmu-events"), "*/*/*.json"), GLOB_APPEND, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        count += parse_metrics_in(files.gl_pathv[i]);
    globfree(&files);
    assert_int_equal(count, 186);
}

static struct frame *frame_of(const struct selection *selection)
{
    struct schema *schema = schema_new();
    struct error err;

    schema->event_count = selection->events.count;
    schema->events = ARENA_NEW(&schema->arena, struct event_info, schema->event_count);
    for (size_t i = 0; i < schema->event_count; i++)
        schema->events[i].label = selection->events.items[i].label;
    schema->metric_count = selection->metrics.count;
    schema->metrics = ARENA_NEW(&schema->arena, struct metric_info, schema->metric_count);
    for (size_t i = 0; i < schema->metric_count; i++)
        schema->metrics[i].label = selection->metrics.items[i].label;
    assert_true(metrics_bind(schema, &err));

    struct frame *frame = frame_new(schema);
    schema_unref(schema);
    frame->interval_ns = NS_PER_SECOND / 2;
    frame->sockets = ARENA_NEW(&frame->arena, struct row, frame->socket_count = 1);
    assert_true(row_init(&frame->all, ROW_WIDE, frame->schema, &frame->arena));
    assert_true(row_init(frame->sockets, ROW_WIDE, frame->schema, &frame->arena));
    frame->all.socket = frame->sockets->socket = 0;
    return frame;
}

static void add_reading(struct frame *frame, struct row *row, const char *event, uint64_t value,
                        uint64_t running_ms)
{
    const struct count count =
        count_scale((struct reading){value, frame->interval_ns, running_ms * NS_PER_MS});

    count_add(&row->counts[schema_find_event(frame->schema, event)], &count);
}

static void add_box(struct frame *frame, const char *tier, const uint64_t values[4],
                    uint64_t running_ms)
{
    static const char *const counters[] = {"occupancy", "busy", "inserts", "clocks"};

    for (size_t i = 0; i < COUNT_OF(counters); i++)
        add_reading(frame, frame->sockets, arena_printf(&frame->arena, "%s-%s", tier, counters[i]),
                    values[i], running_ms);
}

static struct value value_of(const struct frame *frame, const struct row *row, const char *metric)
{
    struct column column;

    assert_true(column_find(frame->schema, metric, &column));
    return metric_value(frame, row, column.index, false);
}

static void check_estimate(struct value got, double want)
{
    assert_int_equal(got.quality, QUALITY_ESTIMATE);
    if (!(fabs(got.number - want) <= want * 1e-9))
        fail_msg("%g is not %g", got.number, want);
}

/* Over 500 ms at 2 GHz, the boxes ran 1/2, 1/4 and 1/5 of the time. Scaled and summed:
 * occupancy 12,000 + 4,000 + 2,000; busy 2,000 + 2,000 + 500; inserts 60 + 20 + 20. */
static void memory_tiers_scale_then_sum_then_divide(void **state)
{
    struct bench bench;

    (void)state;
    bench_open(&bench, NULL);
    assert_true(request(&bench, "d k=100;s memory-tiers"));

    struct frame *frame = frame_of(&bench.selection);
    add_box(frame, "local", (uint64_t[]){6000, 1000, 30, 500000000}, 250);
    add_box(frame, "local", (uint64_t[]){1000, 500, 5, 250000000}, 125);
    add_box(frame, "local", (uint64_t[]){400, 100, 4, 200000000}, 100);
    add_box(frame, "remote", (uint64_t[]){0, 0, 0, 500000000}, 250);
    add_reading(frame, &frame->all, "local-misses", 80, 500);
    add_reading(frame, &frame->all, "remote-misses", 0, 500);

    check_estimate(value_of(frame, frame->sockets, "local-mlp"), 18000.0 / 4500);
    check_estimate(value_of(frame, frame->sockets, "local-latency"), 18000.0 / 100 / 2);
    check_estimate(value_of(frame, frame->sockets, "local-bandwidth"), 100 * 64 / 0.5);
    check_estimate(value_of(frame, &frame->all, "local-stalls"), 100 * 80 / 4.0 / 0.5);
    assert_true(value_of(frame, frame->sockets, "remote-mlp").no_activity);
    assert_true(value_of(frame, frame->sockets, "remote-latency").no_activity);
    assert_int_equal(value_of(frame, &frame->all, "remote-stalls").quality, QUALITY_EXACT);
    assert_true(builder_find_metric(bench.builder, "local-stalls")->label.model);
    assert_false(builder_find_metric(bench.builder, "local-bandwidth")->label.model);
    assert_int_equal(builder_find_event(bench.builder, "local-busy")->least_running_ns, NS_PER_MS);
    frame_unref(frame);
    bench_close(&bench);
}

static void k_is_set_for_both_tiers_or_one(void **state)
{
    (void)state;
    check_request(NULL, "s memory-tiers", "rate(238 * local");
    check_request(NULL, "s memory-tiers", "rate(771 * remote");
    check_request(NULL, "d k=5;s memory-tiers", "rate(5 * remote");
    check_request(NULL, "d k_remote=5;s memory-tiers", "rate(238 * local");
    check_request(NULL, "d k_remote=5;s memory-tiers", "rate(5 * remote");
}

/* It may not pass for a machine that lacks something. */
static void a_lack_of_memory_is_an_error_or_changes_nothing(void **state)
{
    static const char words[] = "d k=2;s branches;m r=k*cs/branch-mpki";
    struct buffer want = {0};

    (void)state;
    for (long n = -1; n <= 0 || alloc_failed(); n++) {
        struct buffer got = {0};
        struct bench bench;

        bench_open(&bench, NULL);
        alloc_fail_after(n);

        const bool done = request(&bench, words);
        alloc_fail_after(-1);
        if (done)
            describe(&bench.selection, n < 0 ? &want : &got);
        if (done && n >= 0)
            assert_string_equal(got.data, want.data);
        else if (!done)
            assert_contains(bench.err.cause, "memory");
        buffer_free(&got);
        bench_close(&bench);
    }
    buffer_free(&want);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_formulas_name_only_selected_events),
        cmocka_unit_test(definitions_that_double_are_cut_short),
        cmocka_unit_test(set_files_are_applied_or_refused_by_line),
        cmocka_unit_test(a_set_of_the_users_hides_and_may_extend_a_built_in_one),
        cmocka_unit_test(vendor_metrics_bring_their_scale_and_those_they_name),
        cmocka_unit_test(every_published_metric_parses),
        cmocka_unit_test(memory_tiers_scale_then_sum_then_divide),
        cmocka_unit_test(k_is_set_for_both_tiers_or_one),
        cmocka_unit_test(a_lack_of_memory_is_an_error_or_changes_nothing),
    };

    return cmocka_run_group_tests(tests, describe_server, NULL);
}
