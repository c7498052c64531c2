#include "countertop/summary/comparison.h"

#include <math.h>

#include "countertop/summary/formats.h"
#include "support/failing_alloc.h"
#include "support/sample_frames.h"

static void quantiles_are_those_of_the_tables(void **state)
{
    static const struct {
        double confidence;
        uint64_t freedom;
        double quantile;
    } cases[] = {{0.95, 1, 12.706}, {0.95, 2, 4.303},  {0.95, 9, 2.262},
                 {0.99, 4, 4.604},  {0.99, 30, 2.750}, {0.99, 1000, 2.581}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_float_equal(student_quantile(cases[i].confidence, cases[i].freedom),
                           cases[i].quantile, 0.001);
}

static double normal(struct prng *prng)
{
    double sum = -6;

    for (int i = 0; i < 12; i++)
        sum += (double)prng_below(prng, 1 << 20) / (1 << 20);
    return sum;
}

static struct summary noisy(struct prng *prng, const struct frame *frame, double mean, int runs)
{
    struct summary summary;

    summary_init(&summary);
    while (runs--)
        summary_add_run(&summary, &(struct run){frame, .elapsed = mean * (1 + 0.01 * normal(prng)),
                                                .user = NAN, .system = NAN});
    return summary;
}

static int clear_of_200(struct prng *prng, double factor, int runs)
{
    const struct frame *frame =
        frame_from_json("{\"version\":1,\"time\":5,\"interval\":1,\"events\":[]}");
    int clear = 0;

    for (int trial = 0; trial < 200; trial++) {
        struct summary old = noisy(prng, frame, 1, runs);
        struct summary new = noisy(prng, frame, factor, runs);
        struct comparison comparison = {.old = &old, .new = &new};

        assert_true(comparison_add_all(&comparison));
        clear += comparison.changes.items[0].verdict == VERDICT_CLEAR;
        comparison_free(&comparison);
        summary_free(&old);
        summary_free(&new);
    }
    frame_unref(frame);
    return clear;
}

static void noise_is_seldom_a_change_and_a_change_seldom_missed(void **state)
{
    struct prng prng = prng_seeded(1);

    (void)state;
    for (int runs = 2; runs <= 32; runs *= 2)
        assert_in_range(clear_of_200(&prng, 1, runs), 0, 6);
    assert_in_range(clear_of_200(&prng, 1.05, 10), 195, 200);
}

static bool write_read_and_compare(const struct frame *frame, struct buffer *out)
{
    static summary_writer *const writers[] = {summary_write_text, summary_write_csv,
                                              summary_write_perf_fields, summary_write_perf_json};
    static const enum cpu_grouping cpus_by = GROUP_BY_CPU;
    struct summary_style style = {.at = NAN, .separator = ",", .parts = ENTRY_CPU};
    struct summary made;
    struct summary read;
    struct comparison comparison = {"a", "b", &made, &read};
    struct error err;

    summary_init(&made);
    summary_init(&read);
    for (int run = 0; run < 2; run++)
        summary_add_run(&made, &(struct run){frame, .elapsed = 1 + run, .cpus_by = &cpus_by});
    summary_write_json(&made, &style, out);

    const bool ok = !made.failed && !out->failed &&
                    summary_read_json(&read, out->data, out->length, &err) &&
                    comparison_add_all(&comparison);
    for (size_t i = 0; ok && i < comparison.changes.count; i++)
        assert_true(comparison.changes.items[i].percent == 0);
    for (size_t i = 0; ok && i < 2 * COUNT_OF(writers); i++, style.parts_only = i % 2)
        writers[i / 2](&made, &style, out);
    if (ok) {
        comparison_write_text(&comparison, out);
        comparison_write_json(&comparison, out);
    }
    comparison_free(&comparison);
    summary_free(&made);
    summary_free(&read);
    return ok && !out->failed;
}

static void any_frame_reads_back_unchanged_and_stays_text(void **state)
{
    struct prng prng = prng_seeded(2);

    (void)state;
    for (int i = 0; i < 100; i++) {
        const struct schema *schema = random_schema(&prng);
        const struct frame *frame = random_frame(&prng, schema, true);
        struct buffer out = {0};

        assert_true(write_read_and_compare(frame, &out));
        assert_null(memchr(out.data, '\x1b', out.length));
        buffer_free(&out);
        frame_unref(frame);
        schema_unref(schema);
    }
}

static void running_out_of_memory_is_an_error(void **state)
{
    const struct frame *frame =
        frame_from_json("{\"version\":1,\"time\":5,\"interval\":1,\"events\":[{\"name\":\"cs\"}],"
                        "\"cpus\":[{\"cpu\":0}],"
                        "\"all\":{\"counts\":{\"cs\":{\"total\":3}}},\"threads\":[{\"comm\":\"a\","
                        "\"counts\":{\"cs\":{\"total\":3}}}]}");

    (void)state;
    for (long n = 0; n == 0 || alloc_failed(); n++) {
        struct buffer out = {0};

        alloc_fail_after(n);

        const bool ok = write_read_and_compare(frame, &out);
        alloc_fail_after(-1);
        assert_int_equal(ok, !alloc_failed());
        buffer_free(&out);
    }
    frame_unref(frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_those_of_the_tables),
        cmocka_unit_test(noise_is_seldom_a_change_and_a_change_seldom_missed),
        cmocka_unit_test(any_frame_reads_back_unchanged_and_stays_text),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
