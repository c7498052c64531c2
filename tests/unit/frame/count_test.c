#include "countertop/base/macros.h"
#include "countertop/frame/count.h"
#include "support/unit.h"

static void scaling_follows_running_time(void **state)
{
    static const struct {
        const char *name;
        struct reading in;
        enum quality quality;
        uint64_t delta;
    } cases[] = {
        {"always running", {600, 10, 10}, QUALITY_EXACT, 600},
        {"multiplexed", {600, 10, 5}, QUALITY_ESTIMATE, 1200},
        {"never scheduled", {0, 10, 0}, QUALITY_UNKNOWN, 0},
        {"the thread never ran", {0, 0, 0}, QUALITY_EXACT, 0},
        {"past 64 bits on the way",
         {1ULL << 50, 3ULL << 40, 1ULL << 40},
         QUALITY_ESTIMATE,
         3ULL << 50},
        {"past 64 bits in the end", {1ULL << 63, 100, 1}, QUALITY_ESTIMATE, UINT64_MAX},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct count got = count_scale(cases[i].in);

        if (got.quality != cases[i].quality || got.delta != cases[i].delta)
            fail_msg("%s: quality %d, delta %llu", cases[i].name, got.quality,
                     (unsigned long long)got.delta);
    }
}

static void carry(struct count *count, const struct count *before)
{
    struct balance balance = balance_of(before);

    count_post(count, &balance);
}

static struct count advance(const struct count *before, struct reading then, struct reading now)
{
    struct reading change;
    struct count count = reading_since(now, then, &change) ? count_scale(change) : count_unknown(0);

    carry(&count, before);
    return count;
}

static void totals_never_fall_as_coverage_changes(void **state)
{
    const struct reading readings[] = {
        {0, 0, 0}, {100, 10, 1}, {110, 20, 11}, {5, 30, 21}, {8, 40, 31}};
    const uint64_t totals[] = {0, 1000, 1010, 1010, 1013};
    struct count count = {0};

    (void)state;
    for (size_t i = 1; i < COUNT_OF(readings); i++) {
        count = advance(&count, readings[i - 1], readings[i]);
        assert_int_equal(count.total, totals[i]);
        assert_int_equal(count.total_quality, QUALITY_ESTIMATE);
    }
}

static void a_gap_never_reads_as_zero(void **state)
{
    const struct count gap = count_unknown(10);
    struct count nothing = count_exact(0, 10);
    struct count something = count_exact(5, 10);
    struct count after_reset = gap;

    (void)state;
    count_add(&nothing, &gap);
    assert_int_equal(nothing.quality, QUALITY_UNKNOWN);
    count_add(&something, &gap);
    assert_int_equal(something.quality, QUALITY_ESTIMATE);
    assert_true(count_coverage(&something) == 0.5);

    carry(&something, &(struct count){0});
    struct balance balance = balance_of(&something);
    count_reset(&something);
    balance_reset(&balance);
    assert_int_equal(something.total_quality, QUALITY_EXACT);
    count_post(&after_reset, &balance);
    assert_int_equal(after_reset.total_quality, QUALITY_UNKNOWN);
}

static void a_total_with_a_gap_never_reads_as_zero(void **state)
{
    struct count gap = count_unknown(10);
    struct count quiet = count_exact(0, 10);
    struct count quiet_after_gap = quiet;
    struct count busy_after_gap = count_exact(5, 10);

    (void)state;
    carry(&gap, &(struct count){0});
    carry(&quiet, &(struct count){0});
    carry(&quiet_after_gap, &gap);
    assert_int_equal(quiet_after_gap.total_quality, QUALITY_UNKNOWN);
    carry(&busy_after_gap, &quiet_after_gap);
    assert_int_equal(busy_after_gap.total_quality, QUALITY_ESTIMATE);

    count_add(&gap, &quiet);
    assert_int_equal(gap.total_quality, QUALITY_UNKNOWN);
    count_mark_total_partial(&quiet);
    assert_int_equal(quiet.total_quality, QUALITY_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scaling_follows_running_time),
        cmocka_unit_test(totals_never_fall_as_coverage_changes),
        cmocka_unit_test(a_gap_never_reads_as_zero),
        cmocka_unit_test(a_total_with_a_gap_never_reads_as_zero),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
