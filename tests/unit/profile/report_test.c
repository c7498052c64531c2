#include "support/unit.h"

#include "countertop/base/file.h"
#include "profile/perf_data/append.h"
#include "profile/record/sampling_plan.h"
#include "support/failing_alloc.h"
#include "support/made_recording.h"

static const struct made_machine machine = {
    .study = "faults",
    .functions = {"main", "work", "a;b<&>\033[2J\xff\xef\xbf\xbf"},
    .events = {{"one", PERF_TYPE_SOFTWARE, 2}, {"two:u", PERF_TYPE_SOFTWARE, 3, 0, 10}},
};
static const struct made_sample in_work = {
    .ip = MADE_FUNCTION(1), .callers = {MADE_FUNCTION(0)}, .address = 0x1000};
static const struct report_request as_json = {.format = REPORT_JSON};
static const struct report_request as_folded = {.format = REPORT_FOLDED};

static int open_file(void **state)
{
    *state = calloc(1, sizeof(struct buffer));
    return *state ? 0 : -1;
}

static int close_file(void **state)
{
    buffer_free(*state);
    free(*state);
    return 0;
}

/* Made on x86-64, so that big-endian machines read it swapped. Never replace these files: add new
 * ones beside them. */
static void old_recordings_stay_readable(void **state)
{
    struct buffer *file = *state;
    struct error err;

    assert_true(file_read(fixture_path("profile/countertop-0.1.data"), 1 << 20, file, &err));

    const char *json = made_report(file, as_json);
    assert_contains(json, "{\"samples\": 11, \"lost\": 0, \"truncated\": false,");
    assert_contains(json, "\"arch\": \"x86_64\"");
    assert_contains(json, "\"cpuid_leaves\": [\"00000000.00 ");
    assert_contains(json, "\"name\": \"syscalls:sys_enter_getsid\", \"period\": 1");
    assert_contains(
        made_report(file, (struct report_request){.by = "thread", .format = REPORT_JSON}),
        "{\"name\": \"id_calls\", \"samples\": 4, \"events\": 4, \"percent\": 100, "
        "\"event\": \"syscalls:sys_enter_getppid\"");
    assert_contains(made_report(file, as_folded), ";main;");

    buffer_clear(file);
    assert_true(file_read(fixture_path("profile/perf-6.1.data"), 1 << 20, file, &err));
    json = made_report(file, as_json);
    assert_contains(json, "{\"samples\": 10, \"lost\": 0, \"truncated\": false,");
    assert_contains(json, "\"recorder\": \"6.1.");
    assert_contains(json, "\"name\": \"syscalls:sys_enter_getppid\"");
}

static void a_cut_at_any_offset_keeps_every_whole_record(void **state)
{
    struct buffer *file = *state;
    size_t ends[5];

    made_begin(file, &machine);

    const size_t preamble = file->length;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        made_add(file, in_work);
        ends[i] = file->length;
        append_round_end(file);
    }
    append_end_mark(file, 1);

    for (size_t size = 0, whole = 0; size <= file->length; size++) {
        struct error err;
        struct report *report = report_open(&as_json, &err);

        whole += whole < COUNT_OF(ends) && size == ends[whole];
        if (!made_read(file->data, size, report, &err)) {
            assert_true(size < PIPE_HEADER_SIZE + RECORD_HEADER_SIZE + STORED_ATTR_SIZE + 8);
        } else if (size >= preamble) {
            assert_int_equal(report->samples, whole);
            assert_int_equal(report->reading.ending,
                             size < file->length ? ENDING_CUT : ENDING_WHOLE);
        }
        report_close(report);
    }
}

static void a_cut_file_of_perf_is_never_called_whole(void **state)
{
    struct buffer *file = *state;
    struct error err;
    uint64_t samples = 0;

    assert_true(file_read(fixture_path("profile/perf-6.1.data"), 1 << 20, file, &err));
    for (size_t size = 0; size < file->length; size += 13) {
        struct report *report = report_open(&(struct report_request){.by = "event"}, &err);

        if (made_read(file->data, size, report, &err))
            assert_int_equal(report->reading.ending, ENDING_CUT);
        assert_true(report->samples >= samples);
        samples = report->samples;
        report_close(report);
    }
    assert_int_equal(samples, 10);
}

static void damage_ends_the_reading_and_is_reported(void **state)
{
    struct buffer *file = *state;

    made_begin(file, &machine);
    made_add(file, in_work);
    append_end(file, append_begin(file, PERF_RECORD_SAMPLE, 0));
    made_add(file, in_work);
    buffer_fill(file, '\0', 64);
    made_add(file, in_work);

    const char *json = made_report(file, as_json);
    assert_contains(json, "{\"samples\": 2, \"lost\": 0, \"truncated\": true,");
    assert_contains(json, "made is damaged");
    assert_contains(json, "1 malformed record");
}

static void a_sample_meets_the_name_of_its_moment(void **state)
{
    struct buffer *file = *state;
    struct made_sample sample = in_work;

    /* The ring with the samples was emptied a round before that with the new name. */
    made_begin(file, &machine);
    for (sample.time = 10; sample.time <= 50; sample.time += 10)
        made_add(file, sample);
    append_round_end(file);
    made_rename(file, 25, "renamed");
    append_round_end(file);
    assert_string_equal(made_report(file, as_folded), "program;main;work 2\nrenamed;main;work 3\n");
}

static void a_call_at_the_end_of_a_function_belongs_to_it(void **state)
{
    made_begin(*state, &machine);
    made_add(*state, (struct made_sample){.ip = MADE_CODE + 0x100, .callers = {MADE_CODE + 0x100}});
    assert_string_equal(made_report(*state, as_folded), "program;main;work 1\n");
}

static void add_deferred_chain(struct buffer *file, uint64_t cookie, uint64_t caller)
{
    const size_t start = append_begin(file, RECORD_DEFERRED_CHAIN, PERF_RECORD_MISC_USER);
    const uint64_t words[] = {cookie, 2, MADE_FUNCTION(1), caller};

    buffer_add(file, words, sizeof words);
    buffer_add(file, &(struct trailer){.time = 2, .id = plan_id_of_event(0)},
               sizeof(struct trailer));
    append_end(file, start);
}

static void deferred_callers_join_their_samples(void **state)
{
    static const uint64_t cookies[] = {7, 8, 7, 9};

    made_begin(*state, &machine);
    for (size_t i = 0; i < COUNT_OF(cookies); i++)
        made_add(*state, (struct made_sample){.ip = MADE_FUNCTION(1), .cookie = cookies[i]});
    add_deferred_chain(*state, 8, MADE_FUNCTION(1));
    add_deferred_chain(*state, 7, MADE_FUNCTION(0));
    assert_string_equal(made_report(*state, as_folded),
                        "program;[unfinished];work 1\nprogram;main;work 2\nprogram;work;work 1\n");
}

static void outside_text_stays_text_and_stacks_keep_their_shape(void **state)
{
    struct made_machine awkward = machine;

    awkward.thread = "web: a;b\n";
    made_begin(*state, &awkward);
    made_add(*state, (struct made_sample){.ip = MADE_FUNCTION(2), .callers = {MADE_FUNCTION(0)}});
    assert_contains(made_report(*state, as_folded), "web:_a:b\\n;main;a:b<&>\\x1b[2J\\xff");
    assert_contains(made_report(*state, as_json), "\"a;b<&>\\u001b[2J\\\\xff\\uffff\"");
    assert_contains(made_report(*state, (struct report_request){0}),
                    " a;b<&>\\x1b[2J\\xff\\uffff\n");
    assert_contains(made_report(*state, (struct report_request){.format = REPORT_SVG}),
                    ">a;b&lt;&amp;&gt;\\x1b[2J\\xff\\uffff</text>");
}

static void events_are_never_added_together(void **state)
{
    struct buffer *file = *state;

    made_begin(file, &machine);
    made_add(file, in_work);
    made_add(file, (struct made_sample){.event = 1, .ip = MADE_FUNCTION(1)});
    made_add(file, (struct made_sample){.event = 1, .ip = MADE_FUNCTION(0)});

    assert_contains(made_report(file, as_json),
                    "{\"name\": \"work\", \"samples\": 1, \"events\": 10, \"percent\": 50, "
                    "\"event\": \"two:u\"");
    assert_string_equal(made_report(file, as_folded), "program;main;work 1\n");
    assert_string_equal(made_report(file, (struct report_request){REPORT_FOLDED, .event = "two"}),
                        "program;main 1\nprogram;work 1\n");
    assert_string_equal(
        made_report(file, (struct report_request){REPORT_FOLDED, .event = "two", .filter = "WORK"}),
        "program;work 1\n");
    assert_null(made_report(file, (struct report_request){.event = "tw"}));
    assert_null(made_report(file, (struct report_request){.by = "page", .event = "two"}));
}

static void the_closing_count_replaces_what_the_rings_told(void **state)
{
    struct buffer *file = *state;

    made_begin(file, &machine);

    const size_t start = append_begin(file, PERF_RECORD_LOST, 0);
    append_u64(file, 1);
    append_u64(file, 7);
    buffer_fill(file, '\0', 32);
    append_end(file, start);
    assert_contains(made_report(file, as_json), "\"lost\": 7,");
    append_lost_samples(file, 1, 8);
    append_lost_samples(file, 2, 3);
    assert_contains(made_report(file, as_json), "\"lost\": 11,");
}

static void lack_of_memory_fails_and_never_misleads(void **state)
{
    struct buffer *file = *state;

    made_begin(file, &machine);
    made_add(file, in_work);
    for (enum report_format format = REPORT_TEXT; format <= REPORT_SVG; format++) {
        char *whole = strdup(made_report(file, (struct report_request){.format = format}));
        long n = 0;

        do {
            alloc_fail_after(n++);

            const char *output = made_report(file, (struct report_request){.format = format});
            alloc_fail_after(-1);
            if (output)
                assert_string_equal(output, whole);
        } while (alloc_failed());
        free(whole);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_file, close_file)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(old_recordings_stay_readable),
        TEST(a_cut_at_any_offset_keeps_every_whole_record),
        TEST(a_cut_file_of_perf_is_never_called_whole),
        TEST(damage_ends_the_reading_and_is_reported),
        TEST(a_sample_meets_the_name_of_its_moment),
        TEST(a_call_at_the_end_of_a_function_belongs_to_it),
        TEST(outside_text_stays_text_and_stacks_keep_their_shape),
        TEST(deferred_callers_join_their_samples),
        TEST(events_are_never_added_together),
        TEST(the_closing_count_replaces_what_the_rings_told),
        TEST(lack_of_memory_fails_and_never_misleads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
