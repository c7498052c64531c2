/* Grouping and multiplexing, on the scripted kernel. */
#include <stdio.h>
#include <sys/sysinfo.h>

#include "countertop/frame/metric.h"
#include "support/scripted_meter.h"
#include "support/unit.h"

enum {
    SLICE = 840000
}; /* microseconds; any small number of groups divides it */

/* Named e1, e2..., each happening that often. */
static void add_events(struct scripted_run *run, enum script_pmu pmu, uint64_t first, uint64_t last)
{
    for (uint64_t config = first; config <= last; config++) {
        char name[16];

        snprintf(name, sizeof name, "e%u", (unsigned)config);
        script_add_event(&run->selection, name, pmu, config);
    }
}

static void make_group(struct scripted_run *run, size_t first, size_t count)
{
    run->selection.last_group++;
    for (size_t i = first; i < first + count; i++)
        run->selection.events.items[i].group = run->selection.last_group;
}

static void measure(struct scripted_run *run)
{
    run_work(run, SLICE);
    run_read(run);
}

static void events_are_packed_and_scaled(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 2, .counters = 6});

    (void)state;
    add_events(run, SCRIPT_CORE, 1, 14);
    add_events(run, SCRIPT_SOFTWARE, 15, 15);
    run_start(run, ENGINE_BPF);
    measure(run);
    assert_int_equal(script_group_count(0, SCRIPT_CORE), 7);
    assert_count(run_cpu(run, 1, "e14"), QUALITY_ESTIMATE, script_truth(14, 2, SLICE));
    assert_count(run_count(run, &run_thread(run, 1)->row, "e3"), QUALITY_ESTIMATE, 3 * SLICE);
    assert_int_equal(run_cpu(run, 0, "e1")->raw, SLICE * 6 / 14);
    assert_count(run_cpu(run, 0, "e15"), QUALITY_EXACT, 15 * SLICE);

    /* Every other one, so that the rest must be packed anew. */
    for (const char *const *name =
             (const char *const[]){"e1", "e3", "e5", "e7", "e9", "e11", "e13", "e2", NULL};
         *name; name++)
        run_command(run, COMMAND_DISABLE, *name);
    measure(run);
    assert_int_equal(script_group_count(0, SCRIPT_CORE), 1);
    assert_int_equal(script_enabled_count(1, SCRIPT_CORE), 6);
    assert_count(run_cpu(run, 0, "e14"), QUALITY_EXACT, 14 * SLICE);
    assert_int_equal(run_cpu(run, 0, "e14")->total, 2 * 14 * SLICE);
    assert_count(run_cpu(run, 0, "e1"), QUALITY_ABSENT, 0);
    assert_int_equal(run_cpu(run, 0, "e1")->total, SLICE);
    run_end(run);
}

static void ratios_and_user_groups_stay_together(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 1, .counters = 3});

    (void)state;
    add_events(run, SCRIPT_CORE, 1, 8);
    add_events(run, SCRIPT_SOFTWARE, 9, 10);
    make_group(run, 6, 3);
    script_add_ratio(&run->selection, "far", "e6", "e1");
    script_add_ratio(&run->selection, "shared", "e4", "e1");
    run_start(run, ENGINE_BPF);
    measure(run);
    assert_true(script_same_group(0, 1, 6) && script_same_group(0, 1, 4));
    assert_true(script_same_group(0, 7, 8) && script_same_group(0, 7, 9));
    assert_false(script_same_group(0, 9, 10));
    assert_int_equal(script_group_count(0, SCRIPT_CORE), 3);
    assert_true(metric_value(run->frame, &run->frame->all, 0, false).number == 6);

    /* Whichever member goes, the others run on; and it returns to its group. */
    run_command(run, COMMAND_DISABLE, "e7");
    assert_true(script_same_group(0, 8, 9));
    run_command(run, COMMAND_ENABLE, "e7");
    assert_true(script_same_group(0, 7, 8) && script_same_group(0, 7, 9));
    run_end(run);
}

static void events_that_take_turns_leave_no_counter_idle(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 1, .counters = 5});

    (void)state;
    add_events(run, SCRIPT_CORE, 1, 6);
    script_add_ratio(&run->selection, "ratio", "e5", "e2");
    run_start(run, ENGINE_BPF);
    measure(run);
    assert_true(script_same_group(0, 2, 5));
    for (const char *const *name = (const char *const[]){"e1", "e2", "e6", NULL}; *name; name++)
        assert_int_equal(run_all(run, *name)->running_ns, 4 * SLICE * 1000ULL / 5);
    run_end(run);
}

static void held_counters_are_known_before_counting_starts(void **state)
{
    static const struct {
        size_t pinned;
        bool watchdog;
        const char *culprit;
    } cases[] = {
        {1, true, "the NMI watchdog holds"},
        {1, false, "another user pins"},
        {2, true, "another user pins"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct scripted_run *run = run_boot((struct script_machine){
            2, .counters = 4, .pinned = cases[i].pinned, .nmi_watchdog = cases[i].watchdog});

        add_events(run, SCRIPT_CORE, 1, 4);
        run_start(run, ENGINE_BPF);
        measure(run);
        assert_count(run_cpu(run, 0, "e4"), QUALITY_ESTIMATE, 4 * SLICE);
        assert_int_equal(run_cpu(run, 0, "e1")->raw, SLICE * (4 - cases[i].pinned) / 4);
        assert_true(run_has_note(run, cases[i].culprit));
        run_end(run);
    }
}

static void a_group_too_large_is_split_with_a_note(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 1, .counters = 2});

    (void)state;
    add_events(run, SCRIPT_CORE, 1, 3);
    make_group(run, 0, 3);
    run_start(run, ENGINE_BPF);
    measure(run);
    assert_count(run_all(run, "e3"), QUALITY_ESTIMATE, 3 * SLICE);
    assert_true(run_has_note(run, "the group of e1 needs more counters"));
    run_end(run);
}

static void a_starved_group_is_split_and_the_holder_named(void **state)
{
    (void)state;
    for (int watchdog = 0; watchdog <= 1; watchdog++) {
        struct scripted_run *run =
            run_boot((struct script_machine){.cpus = 2, .counters = 4, .nmi_watchdog = watchdog});

        add_events(run, SCRIPT_CORE, 1, 4);
        script_add_ratio(&run->selection, "ratio", "e2", "e1");
        if (watchdog)
            make_group(run, 0, 4);
        run_start(run, ENGINE_BPF);
        script_pin(1);
        measure(run);
        assert_count(run_all(run, "e1"), QUALITY_UNKNOWN, 0);
        assert_int_equal(run_all(run, "e1")->total_quality, QUALITY_UNKNOWN);
        assert_int_equal(run_count(run, &run_thread(run, 1)->row, "e1")->quality, QUALITY_UNKNOWN);
        assert_false(
            quality_has_value(metric_value(run->frame, &run->frame->all, 0, false).quality));
        assert_true(run_has_note(run, watchdog ? "the NMI watchdog holds" : "another user pins"));

        measure(run);
        assert_int_equal(script_group_count(1, SCRIPT_CORE), 3);
        assert_count(run_cpu(run, 0, "e4"), QUALITY_ESTIMATE, 4 * SLICE);
        run_end(run);
    }
}

static void starvation_is_found_within_a_long_interval(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 1, .counters = 4});

    (void)state;
    add_events(run, SCRIPT_CORE, 1, 4);
    run_start(run, ENGINE_BPF);
    script_pin(2);
    for (int step = 0; step < 20; step++) {
        run_work(run, 60000);
        if (meter_upkeep_due(run->meter) <= scripted_kernel.now_ns())
            meter_upkeep(run->meter);
    }
    run_read(run);
    assert_count(run_all(run, "e3"), QUALITY_ESTIMATE, 3 * 20 * 60000);
    run_end(run);
}

static void a_leader_that_must_lead_takes_its_members_along(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 1, .counters = 4});

    (void)state;
    script_add_event(&run->selection, "e1", SCRIPT_CORE, SCRIPT_SLOTS)->must_lead = true;
    script_add_event(&run->selection, "e2", SCRIPT_CORE, 2);
    script_add_event(&run->selection, "e3", SCRIPT_CORE, SCRIPT_FRACTION);
    make_group(run, 0, 3);
    run_start(run, ENGINE_BPF);
    assert_int_equal(script_open_count(), 3);
    run_command(run, COMMAND_DISABLE, "e1");
    assert_int_equal(run_event(run, "e3")->state, EVENT_DISABLED);
    assert_int_equal(script_enabled_count(0, SCRIPT_CORE), 0);
    run_command(run, COMMAND_ENABLE, "e3");
    assert_true(script_same_group(0, SCRIPT_SLOTS, SCRIPT_FRACTION));
    assert_int_equal(run_event(run, "e2")->state, EVENT_DISABLED);
    run_end(run);
}

static void time_on_the_other_core_type_is_not_multiplexing(void **state)
{
    static const enum engine_kind engines[] = {ENGINE_BPF, ENGINE_TASKS};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        struct scripted_run *run =
            run_boot((struct script_machine){.cpus = 4, .counters = 4, .two_core_types = true});

        const pid_t self = run_watch_self(run);
        script_add_event(&run->selection, "both", SCRIPT_CORE, 2);
        script_add_event(&run->selection, "little", SCRIPT_LITTLE, 5);
        run_start(run, engines[i]);
        script_run(0, self, 3000);
        script_run(3, self, 1000);
        run_work(run, 1000);
        run_read(run);

        const struct row *thread = &run_thread(run, self)->row;
        assert_count(run_count(run, thread, "both"), QUALITY_EXACT, script_truth(2, self, 4000));
        assert_count(run_count(run, thread, "little"), QUALITY_EXACT, script_truth(5, self, 1000));
        assert_count(run_all(run, "both"), QUALITY_EXACT, script_truth(2, self, 4000));
        assert_int_equal(run_cpu(run, 0, "little")->quality, QUALITY_ABSENT);
        assert_string_equal(run->frame->schema->topology.cpus[3].type, "little");
        run_end(run);
    }
}

static void an_event_that_one_core_type_lacks_shows_the_gap(void **state)
{
    struct scripted_run *run =
        run_boot((struct script_machine){.cpus = 2, .counters = 4, .two_core_types = true});

    (void)state;
    script_add_event(&run->selection, "big", SCRIPT_CORE, SCRIPT_BIG_ONLY);
    run_start(run, ENGINE_BPF);
    measure(run);
    assert_int_equal(run_cpu(run, 0, "big")->quality, QUALITY_EXACT);
    assert_int_equal(run_count(run, &run_thread(run, 2)->row, "big")->quality, QUALITY_UNKNOWN);
    assert_count(run_all(run, "big"), QUALITY_ESTIMATE, script_truth(SCRIPT_BIG_ONLY, 1, SLICE));
    assert_true(run_has_note(run, "big lacks the part of little"));
    run_end(run);
}

static void an_uncore_group_that_can_never_run_is_split(void **state)
{
    struct scripted_run *run =
        run_boot((struct script_machine){.cpus = 1, .counters = 2, .boxes_take_any_group = true});

    (void)state;
    add_events(run, SCRIPT_BOX, 1, 4);
    run_start(run, ENGINE_BPF);
    for (int interval = 0; interval < 3; interval++)
        measure(run);
    assert_count(run_all(run, "e1"), QUALITY_ESTIMATE, 2 * SLICE);
    assert_true(run_has_note(run, "too few counters"));
    run_end(run);
}

static void tasks_never_opens_hardware_on_both_cpus_and_threads(void **state)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = 2, .counters = 2});

    (void)state;
    const pid_t self = run_watch_self(run);
    run->scope.some_cpus = true;
    cpuset_add(&run->scope.cpus, 1);
    add_events(run, SCRIPT_CORE, 1, 4);
    run_start(run, ENGINE_TASKS);
    assert_int_equal(script_enabled_count(1, SCRIPT_CORE), 0);
    script_run(0, self, SLICE);
    script_run(1, self, SLICE);
    run_read(run);
    assert_count(run_all(run, "e4"), QUALITY_ESTIMATE, script_truth(4, self, SLICE));
    run_end(run);
}

/* Watches this thread, whose last CPU comes from the real /proc: all real CPUs are big ones. */
static struct scripted_run *boot_for_own_thread(bool two_core_types)
{
    struct scripted_run *run = run_boot((struct script_machine){
        .cpus = 2 * get_nprocs_conf(), .counters = 4, .two_core_types = two_core_types});

    run_watch_self(run);
    if (!two_core_types) {
        run->scope.some_cpus = true;
        assert_true(cpuset_parse("0-1", &run->scope.cpus, &run->err));
    }
    return run;
}

static void run_own_thread(struct scripted_run *run, int cpu)
{
    script_run(cpu, run->self, SLICE);
    script_pass(SLICE);
    meter_upkeep(run->meter);
    run_read(run);
}

static void a_thread_s_starved_group_is_split_with_some_cpus_or_two_types(void **state)
{
    (void)state;
    for (int two_core_types = 0; two_core_types <= 1; two_core_types++) {
        struct scripted_run *run = boot_for_own_thread(two_core_types);

        add_events(run, SCRIPT_CORE, 1, 4);
        run_start(run, ENGINE_TASKS);
        script_pin(1);
        run_own_thread(run, !two_core_types);
        assert_count(run_all(run, "e4"), QUALITY_UNKNOWN, 0);
        assert_true(run_has_note(run, "a group of 4 never ran and was split"));
        run_own_thread(run, !two_core_types);
        assert_count(run_all(run, "e4"), QUALITY_ESTIMATE, script_truth(4, run->self, SLICE));
        run_end(run);
    }
}

static void a_group_is_not_starved_while_its_thread_runs_elsewhere(void **state)
{
    static const struct {
        bool two_core_types;
        enum script_pmu pmu;
        bool on_last_cpu;
    } cases[] = {
        {false, SCRIPT_CORE, false},
        {true, SCRIPT_CORE, false},
        {true, SCRIPT_CORE, true}, /* as if it had moved to a big one just before the reading */
        {true, SCRIPT_LITTLE, false},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct scripted_run *run = boot_for_own_thread(cases[i].two_core_types);

        add_events(run, cases[i].pmu, 1, 4);
        run_start(run, ENGINE_TASKS);
        for (int interval = 0; interval < 3; interval++) {
            run_own_thread(run, cases[i].on_last_cpu ? run->cpus - 1 : 0);
            assert_false(run_has_note(run, "never ran"));
        }
        run_end(run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_are_packed_and_scaled),
        cmocka_unit_test(ratios_and_user_groups_stay_together),
        cmocka_unit_test(events_that_take_turns_leave_no_counter_idle),
        cmocka_unit_test(held_counters_are_known_before_counting_starts),
        cmocka_unit_test(a_group_too_large_is_split_with_a_note),
        cmocka_unit_test(a_starved_group_is_split_and_the_holder_named),
        cmocka_unit_test(starvation_is_found_within_a_long_interval),
        cmocka_unit_test(a_leader_that_must_lead_takes_its_members_along),
        cmocka_unit_test(time_on_the_other_core_type_is_not_multiplexing),
        cmocka_unit_test(an_event_that_one_core_type_lacks_shows_the_gap),
        cmocka_unit_test(an_uncore_group_that_can_never_run_is_split),
        cmocka_unit_test(tasks_never_opens_hardware_on_both_cpus_and_threads),
        cmocka_unit_test(a_thread_s_starved_group_is_split_with_some_cpus_or_two_types),
        cmocka_unit_test(a_group_is_not_starved_while_its_thread_runs_elsewhere),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
