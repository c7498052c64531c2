#include <errno.h>
#include <string.h>

#include "countertop/base/limits.h"
#include "countertop/format/json.h"
#include "countertop/format/json_input.h"
#include "support/failing_alloc.h"
#include "support/sample_frames.h"

#define START "{\"version\":1,\"time\":5,\"interval\":1,\"events\":[{\"name\":\"cs\"}]"

static const struct frame *through_json(struct json_reader *reader, const struct frame *frame)
{
    struct buffer line = {0};
    struct frame_stamp stamp;
    struct error err;

    json_write_frame(&line, frame);
    for (size_t i = 0; i + 1 < line.length; i++)
        assert_in_range(line.data[i], ' ', '~');
    assert_true(json_peek_frame(line.data, line.length, &stamp));
    assert_int_equal(stamp.time_ns, frame->time_ns);
    assert_int_equal(stamp.key, frame->key);

    const struct frame *copy = json_read_frame(reader, line.data, line.length, &err);
    if (!copy)
        fail_msg("%s in %s", err.cause, line.data);
    buffer_free(&line);
    return copy;
}

static void any_frame_reads_back_the_same(void **state)
{
    struct prng prng = prng_seeded(1);
    struct json_reader *reader = json_reader_new();

    (void)state;
    for (int run = 0; run < 200; run++) {
        const struct schema *schema = random_schema(&prng);
        const struct frame *first = NULL;

        for (int i = 0; i < 3; i++) {
            const struct frame *frame = random_frame(&prng, schema, i != 1);
            const struct frame *copy = through_json(reader, frame);

            assert_frames_equal(frame, copy);
            first = first ? first : frame_ref(copy);
            assert_ptr_equal(copy->schema, first->schema);
            frame_unref(frame);
            frame_unref(copy);
        }
        frame_unref(first);
        schema_unref(schema);
    }
    json_reader_free(reader);
}

static void reading_by_rows_takes_nothing_that_is_not_json(void **state)
{
    static const char whole[] = START ", \"cpus\" : [ ] ,\"threads\":[ {\"comm\":\"],\\\"{\"} ,"
                                      "{\"by_cpu\":[{\"cpu\":1},{}]}],\"resting\":[{}]}";
    static const char marks[] = "{}[],:\"\\ 0";
    struct prng prng = prng_seeded(3);
    struct error err;

    (void)state;
    assert_true(json_is_valid(whole, strlen(whole)));
    for (size_t length = 0; length < strlen(whole); length++)
        assert_false(json_is_valid(whole, length));
    for (int i = 0; i < 20000; i++) {
        char text[sizeof whole];

        memcpy(text, whole, sizeof whole);
        for (int edits = i % 3; edits >= 0; edits--)
            text[prng_below(&prng, strlen(whole))] = marks[prng_below(&prng, strlen(marks))];

        json_t *root = input_parse(text, strlen(whole), &err);
        if (!root && json_is_valid(text, strlen(whole)))
            fail_msg("took %s", text);
        json_decref(root);
    }
}

static void a_count_implies_what_it_leaves_out(void **state)
{
    static const struct {
        const char *count;
        enum quality quality, total_quality;
        uint64_t delta;
    } cases[] = {
        {"{\"delta\":null,\"total\":null}", QUALITY_ABSENT, QUALITY_ABSENT, 0},
        {"{\"delta\":0,\"total\":0}", QUALITY_EXACT, QUALITY_EXACT, 0},
        {"{\"delta\":null,\"total\":7,\"enabled_ns\":9}", QUALITY_UNKNOWN, QUALITY_EXACT, 0},
        {"{\"delta\":6,\"total\":6,\"enabled_ns\":2,\"running_ns\":1}", QUALITY_ESTIMATE,
         QUALITY_ESTIMATE, 6},
        {"{\"delta\":1e3,\"later\":[{}]}", QUALITY_EXACT, QUALITY_ABSENT, 1000},
        {"{\"delta\":18446744073709551615}", QUALITY_EXACT, QUALITY_ABSENT, UINT64_MAX},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer line = {0};

        buffer_printf(&line, START ",\"threads\":[{\"counts\":{\"cs\":%s}}]}", cases[i].count);

        const struct frame *frame = frame_from_json(line.data);
        const struct count *count = row_count(frame->schema, &frame->threads[0].row, 0);
        if (count->quality != cases[i].quality || count->total_quality != cases[i].total_quality ||
            count->delta != cases[i].delta)
            fail_msg("%s: qualities %d and %d", cases[i].count, count->quality,
                     count->total_quality);
        frame_unref(frame);
        buffer_free(&line);
    }
}

static void refuse(const char *text, const char *cause, int errnum)
{
    struct json_reader *reader = json_reader_new();
    struct error err;

    if (json_read_frame(reader, text, strlen(text), &err))
        fail_msg("accepted %s", text);
    assert_contains(err.cause, cause);
    assert_int_equal(err.errnum, errnum);
    assert_int_equal(err.kind, ERROR_FAILURE);
    json_reader_free(reader);
}

static void faults_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"", "not JSON"},
        {"[]", "not a JSON object"},
        {"{}", "no \"version\""},
        {"{\"version\":1}", "\"events\" is missing"},
        {"{\"version\":1,\"events\":[]}", "\"time\" is missing"},
        {"{\"version\":1,\"events\":[{\"name\":\"a\"},{\"name\":\"a\"}]}", "one name twice"},
        {"{\"version\":1,\"events\":[{\"name\":\"a\",\"state\":\"on\"}]}", "\"state\""},
        {"{\"version\":1,\"events\":[{\"name\":\"a\",\"slot\":1}],\"thread_slots\":1}", "\"slot\""},
        {START ",\"host\":\"a\\u0000b\"}", "NUL"},
        {START ",\"host\":7}", "\"host\" is not a string"},
        {START ",\"seq\":-1}", "\"seq\""},
        {START ",\"seq\":18446744073709551616}", "\"seq\""},
        {START ",\"notes\":[1]}", "\"notes\""},
        {START ",\"cpus\":[{\"cpu\":8192}]}", "\"cpu\" is out of range"},
        {START ",\"cpus\":[{\"cpu\":1},{\"cpu\":1}]}", "a CPU twice"},
        {START ",\"cpus\":[{\"cpu\":0.5}]}", "\"cpu\" is out of range"},
        {START ",\"cpus\":[7]}", "not an object"},
        {START ",\"topology\":[{}]}", "\"topology\""},
        {START ",\"sockets\":[{\"socket\":1},{\"socket\":0}]}", "ascending"},
        {START ",\"all\":{\"counts\":{\"cs\":{\"quality\":\"exact\"}}}}", "contradicts"},
        {START ",\"formulas\":[{\"name\":\"m\",\"formula\":\"(\"}]}", "metric 'm'"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refuse(cases[i][0], cases[i][1], 0);
    refuse("{\"version\":2}", "version 2", EPROTONOSUPPORT);
}

static void put_events(struct buffer *line, int count)
{
    buffer_clear(line);
    buffer_puts(line, "{\"version\":1,\"time\":5,\"interval\":1,\"events\":[");
    for (int i = 0; i < count; i++)
        buffer_printf(line, "%s{\"name\":\"%d\"}", i ? "," : "", i);
    buffer_putc(line, ']');
}

static void a_short_line_cannot_ask_for_much_memory(void **state)
{
    struct buffer line = {0};

    (void)state;
    put_events(&line, 1025);
    buffer_putc(&line, '}');
    refuse(line.data, "limit of 1024", 0);

    put_events(&line, 1024);
    buffer_puts(&line, ",\"cpus\":[");
    for (int i = 0; i < 8192; i++)
        buffer_printf(&line, "%s{\"cpu\":%d,\"counts\":{\"0\":{}}}", i ? "," : "", i);
    buffer_puts(&line, "]}");
    refuse(line.data, "far too many rows", 0);
    buffer_free(&line);
}

static void running_out_of_memory_is_an_error(void **state)
{
    struct prng prng = prng_seeded(2);
    const struct schema *schema = random_schema(&prng);
    const struct frame *frame = random_frame(&prng, schema, true);
    struct buffer line = {0};
    struct error err;

    (void)state;
    json_write_frame(&line, frame);
    for (long n = 0; n == 0 || alloc_failed(); n++) {
        struct json_reader *reader = json_reader_new();

        alloc_fail_after(n);
        const struct frame *copy = json_read_frame(reader, line.data, line.length, &err);
        alloc_fail_after(-1);
        if (copy)
            assert_frames_equal(frame, copy);
        else
            assert_int_equal(err.errnum, ENOMEM);
        frame_unref(copy);
        json_reader_free(reader);
    }
    buffer_free(&line);
    frame_unref(frame);
    schema_unref(schema);
}

static void a_frame_is_never_too_large_to_read(void **state)
{
    enum {
        THREADS = 66
    };
    const struct frame *one =
        frame_from_json(START ",\"threads\":[{\"counts\":{\"cs\":{\"delta\":3,\"total\":5}}}]}");
    struct frame *huge = frame_borrow(one);
    struct thread_row threads[THREADS];
    struct buffer name = {0};
    struct buffer line = {0};
    struct count sum = {0};

    (void)state;
    buffer_fill(&name, 'x', MAX_JSON_BYTES / 64);
    for (int i = 0; i < THREADS; i++) {
        threads[i] = one->threads[0];
        threads[i].who.tid = i;
        threads[i].who.cgroup = i < THREADS - 2 ? name.data : "";
        threads[i].row.busy = (struct count){.total = (uint64_t)i, .total_quality = QUALITY_EXACT};
    }
    huge->threads = threads;
    huge->thread_count = THREADS;
    json_write_frame(&line, huge);
    assert_in_range(line.length, 1, MAX_JSON_BYTES);

    const struct frame *read = frame_from_json(line.data);
    for (size_t i = 0; i < read->thread_count; i++) {
        count_add(&sum, row_count(read->schema, &read->threads[i].row, 0));
        assert_true(read->threads[i].folded == THREADS / 2 ||
                    read->threads[i].who.tid >= THREADS / 2);
    }
    assert_int_equal(sum.delta, 3 * THREADS);
    assert_int_equal(sum.quality, QUALITY_EXACT);
    assert_contains(read->notes[0], "(others)");
    frame_unref(read);
    frame_unref(huge);
    frame_unref(one);
    buffer_free(&line);
    buffer_free(&name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_frame_reads_back_the_same),
        cmocka_unit_test(reading_by_rows_takes_nothing_that_is_not_json),
        cmocka_unit_test(a_count_implies_what_it_leaves_out),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(a_frame_is_never_too_large_to_read),
        cmocka_unit_test(a_short_line_cannot_ask_for_much_memory),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
