/* The timing of waits, and the judging of threads on the screen, on made records. */
#include "support/unit.h"

#include "countertop/profile/live_stacks.h"
#include "profile/perf_data/append.h"
#include "profile/record/sampling_plan.h"
#include "support/made_recording.h"

enum {
    OTHER = MADE_PID + 1,
    IN = 0,
    OUT = PERF_RECORD_MISC_SWITCH_OUT,
    PREEMPTED = OUT | MISC_SWITCH_PREEMPTED,
};

static const struct made_machine machine = {
    .thread = "t",
    .functions = {"a", "b", "c"},
    .events = {{"off-cpu", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES}},
};

static void end_with_trailer(struct buffer *file, size_t start, uint32_t tid, uint64_t time)
{
    buffer_add(file, &(struct trailer){MADE_PID, tid, time, .id = plan_id_of_event(0)},
               sizeof(struct trailer));
    append_end(file, start);
}

static void add_switch(struct buffer *file, uint32_t tid, uint64_t time, uint16_t misc)
{
    end_with_trailer(file, append_begin(file, PERF_RECORD_SWITCH, misc), tid, time);
}

static void leave(struct buffer *file, uint32_t tid, uint64_t time, int function, uint16_t misc)
{
    made_add(file, (struct made_sample){
                       .tid = tid, .time = time, .ip = MADE_FUNCTION((uint64_t)function)});
    add_switch(file, tid, time + 1, misc);
}

static void add_exit(struct buffer *file, uint32_t tid, uint64_t time)
{
    const size_t start = append_begin(file, PERF_RECORD_EXIT, 0);
    const uint32_t ids[] = {MADE_PID, 1, tid, 1};

    buffer_add(file, ids, sizeof ids);
    append_u64(file, time);
    end_with_trailer(file, start, tid, time);
}

static void assert_folded(struct buffer *file, const char *wanted)
{
    const struct report_request request = {.format = REPORT_FOLDED, .study = "off-cpu"};

    assert_string_equal(made_report(file, request), wanted);
    buffer_free(file);
}

static void a_wait_lasts_until_its_own_thread_is_back_or_the_end(void **state)
{
    struct buffer file = {0};

    (void)state;
    made_begin(&file, &machine);
    leave(&file, MADE_PID, 100, 0, OUT);
    add_switch(&file, OTHER, 150, IN);
    add_switch(&file, MADE_PID, 400, IN);
    leave(&file, MADE_PID, 500, 1, PREEMPTED);
    add_switch(&file, MADE_PID, 600, IN);
    leave(&file, MADE_PID, 700, 2, OUT);
    add_switch(&file, 0, 1000, IN);
    assert_folded(&file, "t;a 300\nt;c 300\n");
}

static void a_wait_whose_end_is_lost_is_left_out(void **state)
{
    struct buffer file = {0};

    (void)state;
    made_begin(&file, &machine);
    leave(&file, MADE_PID, 100, 0, OUT);
    leave(&file, MADE_PID, 200, 1, OUT);
    add_switch(&file, MADE_PID, 300, OUT);
    add_switch(&file, MADE_PID, 400, IN);
    leave(&file, MADE_PID, 500, 2, OUT);
    add_switch(&file, MADE_PID, 507, IN);
    assert_folded(&file, "t;c 7\n");
}

static void the_last_switch_of_a_thread_is_no_wait(void **state)
{
    struct buffer file = {0};

    (void)state;
    made_begin(&file, &machine);
    add_exit(&file, MADE_PID, 50);
    leave(&file, MADE_PID, 100, 0, OUT);
    add_switch(&file, MADE_PID, 120, IN);
    leave(&file, MADE_PID, 200, 1, OUT);
    add_switch(&file, 0, 1000, IN);
    assert_folded(&file, "t;a 20\n");
}

static void run(struct live_stacks *live, uint32_t tid, int samples)
{
    struct buffer records = {0};

    while (samples--)
        made_add(&records, (struct made_sample){.tid = tid, .ip = MADE_FUNCTION(0)});
    assert_true(live_stacks_take(live, &records));
    buffer_free(&records);
}

static uint64_t counted(struct live_stacks *live)
{
    struct arena arena = {0};
    struct live_summary summary;

    assert_true(live_stacks_sum(live, &arena, &summary));
    arena_free(&arena);
    return summary.samples;
}

static void samples_count_once_their_thread_is_known_to_belong(void **state)
{
    struct live_stacks *live = live_stacks_open(0);
    struct buffer file = {0};

    (void)state;
    made_begin(&file, &machine);
    assert_true(live_stacks_take(live, &(struct buffer){.data = file.data + PIPE_HEADER_SIZE,
                                                        .length = file.length - PIPE_HEADER_SIZE}));
    run(live, 1, 1);
    run(live, 2, 2);
    run(live, 3, 4);
    run(live, 4, 8);
    assert_int_equal(counted(live), 0);

    assert_true(live_stacks_judge(live, 1, true, false) &&
                live_stacks_judge(live, 2, false, false));
    live_stacks_end_round(live);
    run(live, 1, 16);
    run(live, 2, 32);
    assert_int_equal(counted(live), 1 + 16);

    /* One has exited, so that its id may now be another's. */
    assert_true(live_stacks_judge(live, 3, true, true));
    live_stacks_end_round(live);
    run(live, 3, 64);
    assert_true(live_stacks_judge(live, 4, true, false));
    live_stacks_end_round(live);
    assert_int_equal(counted(live), 1 + 16 + 4);
    live_stacks_close(live);
    buffer_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_lasts_until_its_own_thread_is_back_or_the_end),
        cmocka_unit_test(a_wait_whose_end_is_lost_is_left_out),
        cmocka_unit_test(the_last_switch_of_a_thread_is_no_wait),
        cmocka_unit_test(samples_count_once_their_thread_is_known_to_belong),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
