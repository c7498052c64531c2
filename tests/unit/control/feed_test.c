#include "control/feed.h"

#include "countertop/base/clock.h"
#include "countertop/format/json.h"
#include "support/scene.h"
#include "support/unit.h"

/* Thread N runs in frame N alone. */
static void add_frame(struct feed *feed, struct schema *schema, uint64_t seq, uint64_t interval_ns)
{
    struct frame *frame = scene_frame(schema, seq, 1, 0);

    frame->key = seq == 1;
    frame->interval_ns = interval_ns;
    scene_thread(frame, (int32_t)seq, "once", 1);
    assert_non_null(feed_add(feed, frame));
    frame_unref(frame);
}

static void a_flood_of_readings_leaves_the_past_and_true_totals(void **state)
{
    struct schema *schema = scene_schema(2, 2);
    struct feed *feed = feed_new(16 << 20);
    struct json_reader *reader = json_reader_new();
    struct line_queue given = {0};
    uint64_t last_seq = 0;
    struct error err;

    (void)state;
    for (uint64_t seq = 1; seq <= 1300; seq++)
        add_frame(feed, schema, seq, seq <= 100 ? NS_PER_SECOND : NS_PER_MS);
    assert_true(feed_give_history(feed, &given));
    assert_in_range(line_queue_count(&given), 160, 165);
    for (size_t i = 0; i < line_queue_count(&given); i++) {
        const struct line *line = line_queue_at(&given, i);
        const struct frame *frame = json_read_frame(reader, line->text, line->length, &err);

        assert_non_null(frame);
        if (frame->seq != last_seq + 1) {
            assert_true(last_seq > 150);
            assert_int_equal(frame->resting_count, frame->seq - 1);
        }
        last_seq = frame->seq;
        frame_unref(frame);
    }
    assert_int_equal(last_seq, 1300);
    line_queue_free(&given);
    json_reader_free(reader);
    feed_free(feed);
    schema_unref(schema);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_of_readings_leaves_the_past_and_true_totals),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
