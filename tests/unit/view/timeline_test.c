/* The timeline and the search for the peak, without files. */
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/view/readout.h"
#include "support/scene.h"
#include "support/unit.h"

#define assert_shows(stage, part) assert_contains(stage_words(stage), part)

enum {
    FRAMES = 300
};

/* Each frame counts its number, but for one. */
static struct stage stage_with_spike(struct view_settings settings, uint64_t spike)
{
    struct schema *schema = scene_schema(1, 2);

    settings.sort = "e0";

    struct stage stage = stage_open(settings);
    for (uint64_t seq = 1; seq <= FRAMES; seq++)
        stage_show(&stage, scene_frame(schema, seq, 0, seq == spike ? 900 : seq));
    schema_unref(schema);
    return stage;
}

static void a_spike_of_one_frame_shows_at_every_zoom(void **state)
{
    struct stage stage = stage_with_spike((struct view_settings){0}, 17);

    (void)state;
    stage_type(&stage, "L");
    assert_shows(&stage, "Timeline of e0, all");
    assert_shows(&stage, "14:05:00 300/s the peak of 4.22s");
    stage_press(&stage, PRESS_HOME);
    stage_type(&stage, ">>>>");
    for (int i = 0; i < 4; i++) {
        assert_shows(&stage, "14:00:17 900/s");
        stage_type(&stage, "+");
    }
    assert_shows(&stage, "single frames");
    stage_type(&stage, "--------");
    assert_shows(&stage, "4.22s a column, of 4m59s");
    stage_type(&stage, "\n");
    assert_shows(&stage, "14:00:17 PAUSED");
    assert_shows(&stage, "Threads");
    stage_close(&stage);
}

static void the_cursor_reaches_every_frame_both_ways(void **state)
{
    struct stage stage = stage_with_spike((struct view_settings){0}, 0);

    (void)state;
    stage_type(&stage, "L+++");
    for (int step = 1; step < 2 * FRAMES - 1; step++) {
        const int seq = step < FRAMES ? FRAMES - step : step - FRAMES + 2;

        stage_type(&stage, step < FRAMES ? "<" : ">");
        assert_shows(
            &stage, readout_printf(STYLE_PLAIN, "14:%02d:%02d %d/s", seq / 60, seq % 60, seq).text);
    }
    stage_close(&stage);
}

static void the_peak_may_lie_beyond_the_graph(void **state)
{
    struct stage stage = stage_with_spike((struct view_settings){0}, 17);

    (void)state;
    stage_type(&stage, "p");
    assert_shows(&stage, "14:00:17 PAUSED");
    stage_type(&stage, "L+++}}}}}}}}}}p");
    assert_shows(&stage, "14:00:17 900/s");
    stage_type(&stage, "j14:03\n");
    assert_shows(&stage, "14:03:00 180/s");
    stage_press(&stage, PRESS_DOWN);
    assert_shows(&stage, "Timeline of e1");
    stage_close(&stage);
}

static void a_gap_is_blank_and_marked(void **state)
{
    struct stage stage = stage_with_spike((struct view_settings){0}, 0);
    struct frame *frame = scene_frame(view_frame(stage.view)->schema, 2 * FRAMES, 0, 7);

    (void)state;
    stage_show(&stage, frame);
    stage_type(&stage, "L");
    assert_shows(&stage, "14:10:00 7/s the peak of 8.45s after a gap");
    stage_type(&stage, "{");
    assert_shows(&stage, "no frames");
    assert_shows(&stage, "─!\n");
    stage_type(&stage, "\n");
    assert_shows(&stage, "There are no frames at the cursor");
    stage_type(&stage, "<");
    assert_shows(&stage, "14:05:00 300/s");
    stage_close(&stage);
}

static void a_long_search_tells_its_progress_and_a_key_stops_it(void **state)
{
    struct eras eras = {0};
    struct error err;

    (void)state;
    assert_true(eras_add(&eras, SCENE_START_NS, SCENE_START_NS + 9999 * NS_PER_SECOND));

    struct stage stage =
        stage_with_spike((struct view_settings){.recording = true, .eras = &eras}, 0);
    assert_null(view_survey(stage.view));
    stage_type(&stage, "p");
    view_survey(stage.view)->progress = 0.4;
    assert_int_equal(view_take_survey(stage.view, NULL).kind, REQUEST_NONE);
    assert_shows(&stage, "40% read");
    stage_type(&stage, "t");
    assert_null(view_survey(stage.view));

    stage_type(&stage, "p");
    survey_add(view_survey(stage.view),
               &(struct survey_point){.moment_ns = 77, .value = {5, QUALITY_EXACT}});
    view_survey(stage.view)->progress = 1;
    assert_int_equal(view_take_survey(stage.view, NULL).moment_ns, 77);

    stage_type(&stage, "L");
    assert_shows(&stage, "not read yet");
    error_fail(&err, "the disk has gone");
    view_take_survey(stage.view, &err);
    assert_shows(&stage, "the disk has gone");
    assert_null(view_survey(stage.view));
    stage_close(&stage);
    eras_free(&eras);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spike_of_one_frame_shows_at_every_zoom),
        cmocka_unit_test(the_cursor_reaches_every_frame_both_ways),
        cmocka_unit_test(the_peak_may_lie_beyond_the_graph),
        cmocka_unit_test(a_gap_is_blank_and_marked),
        cmocka_unit_test(a_long_search_tells_its_progress_and_a_key_stops_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
