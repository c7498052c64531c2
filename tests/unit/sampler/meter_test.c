/* Commands, hotplug, shared PMUs and limits, on the scripted kernel. */
#include <stdio.h>

#include "countertop/base/clock.h"
#include "support/scripted_meter.h"
#include "support/unit.h"

enum {
    SLICE = 60000
};

static void measure(struct scripted_run *run)
{
    run_work(run, SLICE);
    run_read(run);
}

static struct scripted_run *start_two_events(int cpus, enum engine_kind engine)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = cpus, .counters = 4});

    script_add_event(&run->selection, "soft", SCRIPT_SOFTWARE, 1);
    script_add_event(&run->selection, "hard", SCRIPT_CORE, 10);
    run_start(run, engine);
    return run;
}

static void a_reset_zeroes_one_counter_on_every_row(void **state)
{
    struct scripted_run *run = start_two_events(2, ENGINE_BPF);

    (void)state;
    script_run(0, 7, SLICE);
    measure(run);
    run_work(run, SLICE);
    run_command(run, COMMAND_RESET, "SOFT");
    assert_true(run->frame->key);
    assert_count(run_cpu(run, 0, "soft"), QUALITY_EXACT, SLICE);
    assert_int_equal(run_all(run, "soft")->total, 0);
    assert_int_equal(run_count(run, &run_thread(run, 7)->row, "soft")->total, 0);
    assert_int_equal(run_count(run, &run_thread(run, 7)->row, "hard")->total, 10 * SLICE);
    assert_int_equal(run->frame->cpus[0].row.lifetimes[0].count, 3 * SLICE);
    assert_int_equal(run->frame->tallies[0].counted_ns, 0);
    measure(run);
    assert_int_equal(run_cpu(run, 0, "soft")->total, SLICE);
    assert_int_equal(run_cpu(run, 0, "hard")->total, 40 * SLICE);

    assert_false(run_try(run, COMMAND_RESET, "nosuch"));
    assert_contains(run->err.remedy, "soft, hard, or all");
    run_end(run);
}

static void adding_removing_and_switching_sets_keep_the_others(void **state)
{
    struct scripted_run *run = start_two_events(1, ENGINE_BPF);

    (void)state;
    measure(run);
    script_add_event(&run->selection, "hard", SCRIPT_CORE, 20);
    run_command(run, COMMAND_ADD, "");
    assert_int_equal(run_all(run, "hard#2")->total_quality, QUALITY_ABSENT);
    measure(run);
    run_work(run, SLICE);
    run_command(run, COMMAND_REMOVE, "soft");
    assert_int_equal(run->frame->schema->event_count, 2);

    run_work(run, SLICE);
    script_add_event(&run->selection, "new", SCRIPT_SOFTWARE, 3);
    script_add_event(&run->selection, "hard", SCRIPT_CORE, 10);
    run_command(run, COMMAND_USE_SET, "");
    measure(run);

    const struct row *thread = &run_thread(run, 1)->row;
    assert_int_equal(run_all(run, "hard")->total, 50 * SLICE);
    assert_int_equal(run_count(run, thread, "hard")->total, 50 * SLICE);
    assert_int_equal(run_count(run, thread, "new")->total, 3 * SLICE);
    assert_int_equal(script_enabled_count(0, SCRIPT_CORE), 1);
    run_end(run);
}

static void a_removed_input_lives_on_while_its_metric_does(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 1, .counters = 4});

    (void)state;
    script_add_event(&run->selection, "a", SCRIPT_CORE, 1);
    script_add_event(&run->selection, "b", SCRIPT_CORE, 2);
    script_add_ratio(&run->selection, "ratio", "b", "a");
    run_start(run, ENGINE_BPF);
    run_command(run, COMMAND_REMOVE, "a");
    assert_true(run_event(run, "a")->label.hidden);
    run_command(run, COMMAND_REMOVE, "ratio");
    assert_int_equal(run->frame->schema->event_count, 1);
    assert_int_equal(script_enabled_count(0, SCRIPT_CORE), 1);
    run_end(run);
}

static void a_control_call_that_fails_on_one_cpu_is_made_on_the_others(void **state)
{
    struct scripted_run *run = start_two_events(3, ENGINE_BPF);

    (void)state;
    script_refuse_control(1);
    assert_false(run_try(run, COMMAND_DISABLE, "hard"));
    assert_contains(run->err.cause, "cannot stop hard on CPU 1");
    assert_false(run_try(run, COMMAND_ENABLE, "hard"));
    assert_contains(run->err.cause, "cannot start hard on CPU 1");
    run_work(run, SLICE);
    script_refuse_control(-1);
    run_read(run);
    assert_count(run_cpu(run, 2, "hard"), QUALITY_EXACT, 30 * SLICE);
    assert_count(run_cpu(run, 1, "hard"), QUALITY_UNKNOWN, 0);
    assert_int_equal(run_count(run, &run_thread(run, 2)->row, "hard")->quality, QUALITY_UNKNOWN);
    assert_count(run_all(run, "hard"), QUALITY_ESTIMATE, 40 * SLICE);
    measure(run);
    assert_count(run_cpu(run, 1, "hard"), QUALITY_EXACT, 20 * SLICE);
    run_end(run);
}

static void a_bad_read_costs_one_interval(void **state)
{
    (void)state;
    for (enum script_fault fault = 0; fault < FAULT_KIND_COUNT; fault++) {
        struct scripted_run *run = start_two_events(1, ENGINE_NONE);

        measure(run);
        run_work(run, SLICE);
        script_fail_after(0, fault);
        run_read(run);

        const char *spoilt = run_all(run, "soft")->quality == QUALITY_UNKNOWN ? "soft" : "hard";
        const uint64_t each = strcmp(spoilt, "soft") == 0 ? SLICE : 10 * SLICE;

        assert_count(run_all(run, spoilt), QUALITY_UNKNOWN, 0);
        measure(run);
        assert_count(run_all(run, spoilt), QUALITY_EXACT, each);
        assert_int_equal(run_all(run, spoilt)->total, 2 * each);
        assert_int_equal(run_all(run, spoilt)->total_quality, QUALITY_ESTIMATE);
        run_end(run);
    }
}

static void a_cpu_that_goes_and_returns_unannounced_is_reopened(void **state)
{
    static const enum engine_kind engines[] = {ENGINE_BPF, ENGINE_NONE};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        struct scripted_run *run = start_two_events(2, engines[i]);

        run_work(run, SLICE);
        script_set_online(0, false);
        script_set_online(0, true);
        measure(run);
        assert_true(run->frame->hotplug);
        assert_count(run_cpu(run, 0, "hard"), QUALITY_ESTIMATE, 10 * SLICE);
        measure(run);
        assert_count(run_cpu(run, 0, "hard"), QUALITY_EXACT, 10 * SLICE);

        run_work(run, SLICE);
        script_set_online(0, false);
        run_read(run);
        assert_count(run_cpu(run, 0, "soft"), QUALITY_EXACT, SLICE);
        measure(run);
        assert_false(run->frame->cpus[0].online);
        assert_count(run_cpu(run, 0, "soft"), QUALITY_ABSENT, 0);
        assert_int_equal(run_cpu(run, 0, "soft")->total, 3 * SLICE);
        run_command(run, COMMAND_RESET, "soft");
        assert_true(run->frame->hotplug);
        run_command(run, COMMAND_RESET, "all");
        assert_false(run->frame->hotplug);
        run_end(run);
    }
}

static void add_families(struct scripted_run *run, unsigned each)
{
    for (unsigned i = 0; i < 2 * each; i++) {
        char name[16];

        snprintf(name, sizeof name, "c%u", i);
        script_add_event(&run->selection, name, SCRIPT_CORE, 1 + i)->label.family =
            i < each ? "user" : "kernel";
    }
}

static void a_new_cpu_takes_on_each_state(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 2, .counters = 100});
    struct cpuset changed = {{2}};

    (void)state;
    script_set_online(1, false);
    add_families(run, 3);
    run_start(run, ENGINE_BPF);
    run_command(run, COMMAND_DISABLE, "kernel");
    run_command(run, COMMAND_DISABLE, "c0");
    script_set_online(1, true);
    meter_hotplug(run->meter, &changed);
    assert_int_equal(script_enabled_count(1, SCRIPT_CORE), 2);
    measure(run);
    assert_int_equal(run_cpu(run, 1, "c1")->delta, script_truth(2, 2, SLICE));
    assert_int_equal(run_cpu(run, 1, "c4")->total_quality, QUALITY_ABSENT);
    assert_int_equal(run->frame->schema->topology.cpus[1].core, 1);
    run_end(run);
}

static void pass_until_upkeep(struct scripted_run *run)
{
    script_pass((meter_upkeep_due(run->meter) - scripted_kernel.now_ns()) / NS_PER_US);
    meter_upkeep(run->meter);
}

/* Without uevents. It is the first CPU of its socket, whose box comes with it. */
static void a_cpu_seen_half_way_up_is_tried_again_soon(void **state)
{
    struct scripted_run *run =
        run_boot((struct script_machine){.cpus = 2, .cpus_per_socket = 1, .counters = 4});

    (void)state;
    script_set_online(1, false);
    script_add_event(&run->selection, "soft", SCRIPT_SOFTWARE, 1);
    script_add_event(&run->selection, "boxes", SCRIPT_BOX, 5);
    run_start(run, ENGINE_NONE);
    script_begin_arrival(1);
    measure(run);
    assert_count(run_cpu(run, 1, "soft"), QUALITY_UNKNOWN, 0);

    const uint64_t seen_ns = scripted_kernel.now_ns();
    for (int retry = 0; retry < 4; retry++)
        pass_until_upkeep(run);
    assert_int_equal(scripted_kernel.now_ns() - seen_ns, 80 * NS_PER_MS);
    script_set_online(1, true);
    pass_until_upkeep(run);
    measure(run);
    assert_count(run_cpu(run, 1, "soft"), QUALITY_ESTIMATE, script_truth(1, 2, SLICE));
    measure(run);
    assert_count(run_cpu(run, 1, "soft"), QUALITY_EXACT, script_truth(1, 2, SLICE));
    assert_count(run_all(run, "boxes"), QUALITY_EXACT, 2 * 10 * SLICE);
    assert_int_equal(meter_upkeep_due(run->meter), UINT64_MAX);
    run_end(run);
}

static void hundreds_of_counters_work_or_the_limit_is_named(void **state)
{
    struct script_machine machine = {.cpus = 64, .counters = 400, .descriptor_limit = 1024};
    struct scripted_run *run = run_boot(machine);

    (void)state;
    add_families(run, 175);
    assert_false(run_try_start(run, ENGINE_BPF));
    assert_contains(run->err.cause, "need 22528 open files, and the limit is 1024");
    machine.descriptor_limit = strtoull(strstr(run->err.remedy, "-n ") + 3, NULL, 10);
    run_end(run);

    run = run_boot(machine);
    add_families(run, 175);
    run_start(run, ENGINE_BPF);
    measure(run);
    assert_count(run_cpu(run, 63, "c349"), QUALITY_EXACT, script_truth(350, 64, SLICE));
    assert_int_equal(run->frame->schema->split_count, MAX_SPLIT_EVENTS);
    assert_true(run_has_note(run, "318 more count by CPU only"));
    run_end(run);
}

static void selecting_an_event_swaps_it_in(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 1, .counters = 100});

    (void)state;
    add_families(run, 20);
    run_start(run, ENGINE_BPF);
    measure(run);
    assert_int_equal(run_event(run, "c39")->thread_slot, NOT_SPLIT);
    run_work(run, SLICE);
    run_command(run, COMMAND_SPLIT, "c39");
    assert_int_equal(run_event(run, "c0")->thread_slot, NOT_SPLIT);
    measure(run);

    const struct count *late = run_count(run, &run_thread(run, 1)->row, "c39");
    assert_count(late, QUALITY_EXACT, 40 * SLICE);
    assert_int_equal(late->total_quality, QUALITY_ESTIMATE);
    assert_int_equal(run_count(run, &run->frame->unattributed, "c39")->total, 80 * SLICE);
    assert_int_equal(run_all(run, "c39")->total, 120 * SLICE);
    assert_int_equal(run_all(run, "c0")->total, 3 * SLICE);
    run_end(run);
}

static void shared_events_count_once_a_socket_through_hotplug(void **state)
{
    struct scripted_run *run =
        run_boot((struct script_machine){.cpus = 4, .cpus_per_socket = 2, .counters = 4});

    (void)state;
    script_add_event(&run->selection, "boxes", SCRIPT_BOX, 5);
    script_add_event(&run->selection, "fussy", SCRIPT_BOX, 7)->least_running_ns = 1000000;
    run_start(run, ENGINE_BPF);
    measure(run);
    assert_int_equal(run->frame->socket_count, 2);
    assert_count(run_count(run, frame_find_socket(run->frame, 1), "boxes"), QUALITY_EXACT,
                 10 * SLICE);
    assert_int_equal(run_event(run, "boxes")->thread_slot, NOT_SPLIT);
    assert_int_equal(run_cpu(run, 0, "boxes")->quality, QUALITY_ABSENT);

    for (int online = 0; online <= 1; online++) {
        script_set_online(2, online);
        run_read(run);
        measure(run);
        assert_count(run_all(run, "boxes"), QUALITY_EXACT, 20 * SLICE);
    }
    assert_int_equal(run_count(run, frame_find_socket(run->frame, 1), "boxes")->total, 30 * SLICE);

    run_work(run, 900);
    run_read(run);
    assert_count(run_all(run, "fussy"), QUALITY_UNKNOWN, 0);
    assert_count(run_all(run, "boxes"), QUALITY_EXACT, 20 * 900);
    run_end(run);
}

static void a_skipped_fork_marks_the_scope(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 1, .counters = 4});

    (void)state;
    const pid_t self = run_watch_self(run);
    script_add_event(&run->selection, "soft", SCRIPT_SOFTWARE, 3);
    run_start(run, ENGINE_BPF);
    script_skip_a_fork();
    run_read(run);
    assert_count(run_all(run, "soft"), QUALITY_UNKNOWN, 0);
    assert_true(run_has_note(run, "the kernel skipped"));
    script_run(0, self, SLICE);
    run_read(run);
    assert_count(run_all(run, "soft"), QUALITY_EXACT, script_truth(3, self, SLICE));
    assert_int_equal(run_all(run, "soft")->total_quality, QUALITY_ESTIMATE);
    run_end(run);
}

static void what_finds_no_entry_is_unattributed(void **state)
{
    struct scripted_run *run = start_two_events(3, ENGINE_BPF);

    (void)state;
    script_limit_entries(2);
    measure(run);
    assert_int_equal(run->frame->thread_count, 2);
    assert_count(run_count(run, &run->frame->unattributed, "soft"), QUALITY_EXACT, 3 * SLICE);
    assert_true(run_has_note(run, "unattributed"));
    run_end(run);
}

static void exited_threads_fold_and_stay_in_the_totals(void **state)
{
    struct scripted_run *run = start_two_events(2, ENGINE_BPF);
    uint64_t truth = 0;

    (void)state;
    for (int32_t tid = 100; tid < 500; tid += 4) {
        script_run(0, tid, 10);
        script_run(1, tid, 5);
        script_exit(1, tid);
        truth += script_truth(1, tid, 15);
    }
    run_read(run);
    assert_true(run_thread(run, 100)->who.exited);
    assert_int_equal(run_thread(run, 100)->by_cpu_count, 2);
    assert_int_equal(run_thread(run, 100)->by_cpu[1].row.busy.delta, 5000);
    while (run_read(run)->seq < 60)
        assert_false(run->frame->key);
    assert_int_equal(run->frame->resting_count, 1);
    assert_int_equal(run->frame->resting->folded, 100);
    assert_string_equal(run->frame->resting->who.comm, "worker0");
    assert_int_equal(run_count(run, &run->frame->resting->row, "soft")->total, truth);
    run_end(run);
}

static void stolen_time_is_not_taken_for_lost_counters(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 1, .counters = 4});

    (void)state;
    const pid_t self = run_watch_self(run);
    script_add_event(&run->selection, "soft", SCRIPT_SOFTWARE, 1);
    run_start(run, ENGINE_TASKS);
    for (int interval = 0; interval < 2; interval++) {
        script_run(0, self, SLICE);
        script_report_busy(10 * SLICE);
        run_read(run);
        assert_count(run_all(run, "soft"), QUALITY_EXACT, script_truth(1, self, SLICE));
        assert_false(run_has_note(run, "counts are missing"));
    }
    run_end(run);
}

static void a_wait_that_outlasts_its_interval_is_marked(void **state)
{
    static const struct event_spec waits = {
        .label = {.name = "runq", .scale = 1, .figure = FIGURE_RUNQUEUE_TIME}};
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 2, .counters = 4});

    (void)state;
    assert_true(VECTOR_PUSH(&run->selection.events, waits));
    run_start(run, ENGINE_BPF);
    script_pass(SLICE);
    script_run(0, 1, 1);
    script_report_wait(SLICE - 1);
    script_run(1, 2, 1);
    script_report_wait(2 * SLICE);
    run_read(run);
    assert_count(run_count(run, &run_thread(run, 1)->row, "runq"), QUALITY_EXACT,
                 (SLICE - 1) * NS_PER_US);
    assert_count(run_count(run, &run_thread(run, 2)->row, "runq"), QUALITY_ESTIMATE,
                 NS_PER_US * 2 * SLICE);
    assert_int_equal(run_all(run, "runq")->quality, QUALITY_ESTIMATE);
    run_end(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reset_zeroes_one_counter_on_every_row),
        cmocka_unit_test(adding_removing_and_switching_sets_keep_the_others),
        cmocka_unit_test(a_removed_input_lives_on_while_its_metric_does),
        cmocka_unit_test(a_control_call_that_fails_on_one_cpu_is_made_on_the_others),
        cmocka_unit_test(a_bad_read_costs_one_interval),
        cmocka_unit_test(a_cpu_that_goes_and_returns_unannounced_is_reopened),
        cmocka_unit_test(a_new_cpu_takes_on_each_state),
        cmocka_unit_test(stolen_time_is_not_taken_for_lost_counters),
        cmocka_unit_test(a_cpu_seen_half_way_up_is_tried_again_soon),
        cmocka_unit_test(hundreds_of_counters_work_or_the_limit_is_named),
        cmocka_unit_test(selecting_an_event_swaps_it_in),
        cmocka_unit_test(shared_events_count_once_a_socket_through_hotplug),
        cmocka_unit_test(a_wait_that_outlasts_its_interval_is_marked),
        cmocka_unit_test(a_skipped_fork_marks_the_scope),
        cmocka_unit_test(what_finds_no_entry_is_unattributed),
        cmocka_unit_test(exited_threads_fold_and_stay_in_the_totals),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
