/* Whether a stranger can tell the rows apart, and read the screen around them. */
#include <string.h>

#include "support/scene.h"
#include "support/unit.h"

#define WORKER    "python3 /opt/shop/bin/worker.py --config=/etc/shop/production.yaml --queue="
#define ID(digit) digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* A supervisor at rest, and its workers but the one numbered `absent`. */
static struct frame *workers(uint64_t seq, int32_t absent)
{
    static struct process processes[] = {
        {1, NO_ID, 0, "super", .command_line = "/usr/bin/super -n"},
        {2, 1, 0, "python3", .command_line = WORKER "billing --verbose"},
        {3, 1, 0, "python3", .command_line = WORKER "mail --verbose"},
    };
    static const char *const cgroups[] = {"/system.slice/docker-" ID("a") ".scope/container",
                                          "/system.slice/docker-" ID("b") ".scope/container"};
    static const char *note = "something is missing";
    struct schema *schema = scene_schema(2, 3);
    struct frame *frame = scene_frame(schema, seq, 2, 2);

    frame->interval_ns += 5000000;
    frame->cpus[1].row.counts->delta = 9;
    for (int32_t pid = 2; pid <= 3; pid++)
        if (pid != absent)
            scene_thread(frame, pid, "python3", 10 - (uint64_t)pid)->who.cgroup = cgroups[pid - 2];
    frame->processes = processes;
    frame->process_count = COUNT_OF(processes);
    frame->notes = &note;
    frame->note_count = 1;
    schema_unref(schema);
    return frame;
}

static struct stage open_workers(void)
{
    struct stage stage = stage_open(
        (struct view_settings){.label = "", .local = true, .history_bytes = 1 << 20, .sort = "e0"});

    stage_show(&stage, workers(1, 0));
    return stage;
}

static void what_differs_stays_in_sight(void **state)
{
    struct stage stage = open_workers();

    (void)state;
    assert_contains(stage_words(&stage), "2 python3 …--queue=billing");
    assert_contains(stage_words(&stage), "3 python3 …--queue=mail");
    stage_press(&stage, PRESS_DOWN);
    assert_contains(stage_words(&stage), "pid 2 a123456789ab python3 ");
    stage_type(&stage, "C");
    assert_contains(stage_words(&stage), "COMMAND");
    stage_type(&stage, "G");
    assert_contains(stage_words(&stage), "docker-a123456789ab…");
    assert_contains(stage_words(&stage), "docker-b123456789ab…");
    stage_type(&stage, "ocon\n");
    assert_contains(stage_words(&stage), "Containers: 2 threads ran");
    stage_close(&stage);
}

static void a_tree_folds_and_gives_the_grouping_back(void **state)
{
    struct stage stage = open_workers();

    (void)state;
    stage_press(&stage, PRESS_F5);
    assert_contains(stage_words(&stage), "1 super -n 2 ");
    assert_contains(stage_words(&stage), "3 └ python3 ");
    stage_press(&stage, PRESS_DOWN);
    stage_type(&stage, "k");
    assert_contains(stage_words(&stage), "1 +super -n 2 ");
    assert_null(strstr(stage_words(&stage), "python3"));
    stage_type(&stage, "\n");
    assert_contains(stage_words(&stage), "Threads of branch 1 super: 2 ran");
    stage_press(&stage, PRESS_ESCAPE);
    stage_press(&stage, PRESS_F5);
    assert_contains(stage_words(&stage), "Threads: 2 ran");
    stage_close(&stage);
}

static void a_selected_thread_rests_and_then_exits(void **state)
{
    struct stage stage = open_workers();
    struct frame *last = workers(3, 0);

    (void)state;
    stage_press(&stage, PRESS_DOWN);
    stage_draw(&stage, 80, 24);
    stage_show(&stage, workers(2, 2));
    assert_contains(stage_words(&stage), "2 python3 did not run");
    assert_contains(stage_words(&stage), "--queue=billing");
    last->threads->who.exited = true;
    stage_show(&stage, last);
    for (uint64_t seq = 4; seq < 8; seq++) {
        stage_show(&stage, workers(seq, 2));
        assert_contains(stage_words(&stage), "2 python3 has exited");
    }
    stage_close(&stage);
}

static void the_first_screen_reads_plainly(void **state)
{
    struct stage stage = open_workers();
    const char *screen = stage_words(&stage);

    (void)state;
    assert_contains(screen, "1 e0 2 e1 3 e2\nsomething is missing");
    assert_contains(screen, " 2 2 2\n 0 ");
    assert_contains(screen, "\n 2/s ");
    assert_contains(screen, "t totals / filter");
    stage_type(&stage, "x");
    stage_show(&stage, workers(2, 0));
    assert_contains(stage_words(&stage), "i: 1 note");
    assert_null(strstr(stage_words(&stage), "something is missing"));
    assert_int_equal(view_shown_notes(stage.view), 0);
    stage_close(&stage);
}

static void the_picker_takes_globs(void **state)
{
    struct stage stage = open_workers();

    (void)state;
    stage_type(&stage, "a");
    assert_true(view_offer(stage.view, &(struct choice){"minor-faults", "", "", ""}) &&
                view_offer(stage.view, &(struct choice){"faults-of-mine", "", "", ""}));
    stage_type(&stage, "*-faults");
    assert_contains(stage_words(&stage), "1 of 2 match");
    assert_contains(stage_words(&stage), "> minor-faults");
    stage_close(&stage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_differs_stays_in_sight),
        cmocka_unit_test(a_tree_folds_and_gives_the_grouping_back),
        cmocka_unit_test(a_selected_thread_rests_and_then_exits),
        cmocka_unit_test(the_first_screen_reads_plainly),
        cmocka_unit_test(the_picker_takes_globs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
