#include "countertop/view/history.h"

#include "countertop/frame/ledger.h"
#include "support/scene.h"
#include "support/unit.h"

/* Thread N runs in frame N alone, so frame N must know N threads. */
static void add_frames(struct history *history, uint64_t count)
{
    struct schema *schema = scene_schema(2, 2);
    struct ledger *ledger = ledger_new();

    for (uint64_t seq = 1; seq <= count; seq++) {
        struct frame *frame = scene_frame(schema, seq, 1, 0);
        const bool key = frame->key;

        frame->key = seq == 1;
        scene_thread(frame, (int32_t)seq, "once", seq);
        assert_true(ledger_follow(ledger, frame));

        const struct frame *shared = key ? ledger_complete(ledger, frame) : frame_ref(frame);
        assert_true(history_add(history, shared));
        frame_unref(shared);
        frame_unref(frame);
    }
    ledger_free(ledger);
    schema_unref(schema);
}

static void check_totals(struct history *history, uint64_t position)
{
    const struct frame *whole = history_complete(history, position);
    uint64_t sum = 0;

    assert_non_null(whole);
    assert_int_equal(whole->seq, position + 1);
    for (size_t i = 0; i < whole->resting_count; i++)
        sum += whole->resting[i].row.counts[0].total;
    assert_int_equal(sum, position * (position + 1) / 2);
    frame_unref(whole);
}

static void totals_are_right_at_any_position_under_any_cap(void **state)
{
    static const struct {
        size_t most_bytes;
        uint64_t least_kept, most_kept;
    } cases[] = {{SIZE_MAX, 300, 360}, {400 << 10, 3, 299}, {1, 2, 2}};
    struct prng prng = prng_seeded(1);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct history *history = history_new(cases[i].most_bytes);
        size_t bytes = 0;

        add_frames(history, 500);

        const uint64_t first = history_first(history);
        assert_int_equal(history_end(history), 500);
        assert_in_range(500 - first, cases[i].least_kept, cases[i].most_kept);
        assert_null(history_complete(history, first - 1));
        for (uint64_t position = first; position < 500; position++) {
            check_totals(history, position);
            bytes += history_at(history, position)->arena.bytes;
        }
        assert_true(bytes <= cases[i].most_bytes || first == 498);
        for (int round = 0; round < 50; round++)
            check_totals(history, first + prng_below(&prng, 500 - first));
        history_free(history);
    }
}

static void a_time_finds_the_frame_before_it(void **state)
{
    struct history *history = history_new(SIZE_MAX);

    (void)state;
    add_frames(history, 10);
    assert_int_equal(history_find(history, 0), 0);
    assert_int_equal(history_find(history, history_at(history, 4)->time_ns), 4);
    assert_int_equal(history_find(history, history_at(history, 4)->time_ns - 1), 3);
    assert_int_equal(history_find(history, UINT64_MAX), 9);
    history_free(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_right_at_any_position_under_any_cap),
        cmocka_unit_test(a_time_finds_the_frame_before_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
