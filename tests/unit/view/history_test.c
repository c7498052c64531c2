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
        size_t max_bytes;
        uint64_t least_kept, most_kept;
    } cases[] = {{SIZE_MAX, 300, 360}, {400 << 10, 3, 299}, {1, 2, 2}};
    struct prng prng = prng_seeded(1);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct history *history = history_new(cases[i].max_bytes);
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
        assert_true(bytes <= cases[i].max_bytes || first == 498);
        for (int round = 0; round < 50; round++)
            check_totals(history, first + prng_below(&prng, 500 - first));
        history_free(history);
    }
}

static uint64_t sum_of_totals(const struct frame *whole)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < whole->thread_count; i++)
        sum += whole->threads[i].row.counts[0].total;
    for (size_t i = 0; i < whole->resting_count; i++)
        sum += whole->resting[i].row.counts[0].total;
    return sum;
}

/* Threads run, rest, exit and go on under an old id at random. */
static void a_full_history_agrees_with_a_ledger_that_saw_everything(void **state)
{
    struct schema *schema = scene_schema(2, 2);
    struct ledger *truth = ledger_new();
    struct history *history = history_new(1);
    struct prng prng = prng_seeded(2);
    uint64_t last_sum = 0;

    (void)state;
    for (uint64_t seq = 1; seq <= 3000; seq++) {
        struct frame *frame = scene_frame(schema, seq, 12, 0);

        frame->key = seq == 1;
        for (int32_t tid = 1; tid <= 12; tid++)
            if (prng_below(&prng, 4))
                scene_thread(frame, tid, "w", 1 + prng_below(&prng, 1000))->who.exited =
                    !prng_below(&prng, 10);
        assert_true(ledger_follow(truth, frame) && history_add(history, frame));
        if (seq > 1 && !prng_below(&prng, 20)) {
            const struct frame *oldest = history_complete(history, history_first(history));

            assert_int_equal(sum_of_totals(oldest), last_sum);
            frame_unref(oldest);
        }

        const struct frame *whole = ledger_complete(truth, frame);
        last_sum = sum_of_totals(whole);
        frame_unref(whole);
        frame_unref(frame);
    }
    history_free(history);
    ledger_free(truth);
    schema_unref(schema);
}

static void short_frames_do_not_push_out_the_past(void **state)
{
    struct schema *schema = scene_schema(2, 2);
    struct history *history = history_new(SIZE_MAX);

    (void)state;
    add_frames(history, 100);
    for (uint64_t seq = 101; seq <= 1100; seq++) {
        struct frame *frame = scene_frame(schema, seq, 0, 0);

        frame->key = true;
        frame->time_ns = history_at(history, seq - 2)->time_ns + 1000;
        assert_true(history_add(history, frame));
        frame_unref(frame);
    }
    assert_int_equal(history_first(history), 0);
    history_free(history);
    schema_unref(schema);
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
        cmocka_unit_test(a_full_history_agrees_with_a_ledger_that_saw_everything),
        cmocka_unit_test(short_frames_do_not_push_out_the_past),
        cmocka_unit_test(a_time_finds_the_frame_before_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
