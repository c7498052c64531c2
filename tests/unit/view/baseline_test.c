/* The key b. */
#include <string.h>

#include "support/failing_alloc.h"
#include "support/scene.h"
#include "support/unit.h"

#define assert_shows(stage, part) assert_contains(stage_words(stage), part)

/* With a baseline in which alpha, beta and gamma count 30, 20 and 10. */
static struct stage stage_with_baseline(void)
{
    struct schema *schema = scene_schema(1, 1);
    struct stage stage = stage_open((struct view_settings){.sort = "e0"});
    struct frame *frame = scene_frame(schema, 1, 3, 60);

    scene_thread(frame, 1, "alpha", 30);
    scene_thread(frame, 2, "beta", 20);
    scene_thread(frame, 3, "gamma", 10);
    stage_show(&stage, frame);
    stage_type(&stage, "b");
    schema_unref(schema);
    return stage;
}

/* Alpha has fallen, beta has stopped, gamma has risen and delta is new. */
static struct frame *later_frame(struct schema *schema)
{
    struct frame *frame = scene_frame(schema, 2, 3, 45);

    scene_thread(frame, 1, "alpha", 25);
    scene_thread(frame, 3, "gamma", 13);
    scene_thread(frame, 4, "delta", 7);
    schema_unref(schema);
    return frame;
}

static void rows_show_their_change_in_its_order(void **state)
{
    struct stage stage = stage_with_baseline();

    (void)state;
    assert_shows(&stage, "1 alpha 0 0 0 alpha\n");
    stage_show(&stage, later_frame(scene_schema(1, 1)));
    assert_shows(&stage, "change from 14:00:01");
    assert_shows(&stage, "Threads: 3 ran");
    assert_shows(&stage, "4 delta 0 +50.0 +7 delta\n 3 gamma 0 0 +3 gamma\n 1 alpha 0 0 -5 alpha\n "
                         "2 beta -50.0 -20 beta\n");
    assert_shows(&stage, "e0, all now 45/s was 60/s -25.0%");
    stage_type(&stage, "I");
    stage_press(&stage, PRESS_DOWN);
    assert_shows(&stage, "e0, 2 beta now 0/s was 20/s -100.0%");
    stage_type(&stage, "gggg");
    assert_shows(&stage, "/ 3 0 -15\n");
    stage_type(&stage, "v");
    assert_shows(&stage, "e0 enabled -15/s");
    stage_type(&stage, "bvg");
    assert_shows(&stage, "1 alpha 0 50.0 25 alpha\n");
    assert_null(strstr(stage_words(&stage), "beta"));
    stage_close(&stage);
}

static void a_change_is_no_surer_than_its_two_values(void **state)
{
    struct stage stage = stage_with_baseline();
    struct frame *frame = later_frame(scene_schema(1, 2));

    (void)state;
    frame->threads[0].row.counts[0].quality = QUALITY_ESTIMATE;
    frame->threads[1].row.counts[0].quality = QUALITY_UNKNOWN;
    stage_show(&stage, frame);
    assert_shows(&stage, "alpha 0 0 ~-5 -\n");
    assert_shows(&stage, "gamma 0 0 ? -\n");
    assert_shows(&stage, "delta 0 +50.0 +7 -\n");

    struct schema *schema = scene_schema(1, 1);
    schema->scope = "pid 1";
    stage_show(&stage, later_frame(schema));
    assert_shows(&stage, "delta 0 - - delta\n");
    stage_close(&stage);
}

static void an_exit_does_not_change_a_total(void **state)
{
    struct stage stage = stage_with_baseline();
    struct frame *frame = later_frame(scene_schema(1, 1));

    (void)state;
    frame->threads[1].who.exited = true;
    stage_show(&stage, frame);
    stage_type(&stage, "t");
    assert_shows(&stage, "gamma exited 0 0 +3 gamma\n");
    assert_shows(&stage, "beta 0 0 0 beta\n");
    stage_close(&stage);
}

static void it_survives_running_out_of_memory(void **state)
{
    struct stage stage = stage_with_baseline();

    (void)state;
    stage_show(&stage, later_frame(scene_schema(1, 1)));
    stage_words(&stage);
    for (long n = 0; !n || alloc_failed(); n++) {
        view_handle(stage.view, (struct input){.key = 'x'});
        alloc_fail_after(n);
        view_draw(stage.view, &stage.grid);
        alloc_fail_after(-1);
    }
    assert_shows(&stage, "2 beta -50.0 -20 beta\n");
    stage_close(&stage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_show_their_change_in_its_order),
        cmocka_unit_test(a_change_is_no_surer_than_its_two_values),
        cmocka_unit_test(an_exit_does_not_change_a_total),
        cmocka_unit_test(it_survives_running_out_of_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
