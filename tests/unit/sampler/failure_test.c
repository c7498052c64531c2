/* One run of everything, again and again, with each kernel call and each allocation failing in
 * turn. No crash, no leak, and either the right number or a sign that it is not. */
#include <errno.h>

#include "support/failing_alloc.h"
#include "support/scripted_meter.h"
#include "support/unit.h"

enum {
    SLICE = 6000
};

struct run {
    struct scripted_run *run;
    uint64_t truth; /* of "soft", which is enabled throughout */
    bool complained;
};

static void work(struct run *run)
{
    script_run(0, run->run->self, SLICE);
    script_run(1, 0, SLICE);
    script_pass(SLICE);
    run->truth += script_truth(1, run->run->self, SLICE);
}

/* False once the meter has given up. */
static bool act(struct run *run, enum command_kind kind, const char *target,
                const struct selection *selection)
{
    const struct command command = {.kind = kind, .target = target};
    const struct frame *frame;
    struct error err = {0};

    work(run);

    const bool done = meter_command(run->run->meter, &command, selection, &frame, &err);
    assert_true(done || err.cause[0]);
    run->complained |= !done;

    if (!frame)
        return err.errnum != ENOMEM;

    const int event = schema_find_event(frame->schema, "soft");
    const struct count *count =
        event < 0 ? NULL : row_count(frame->schema, &frame->all, (size_t)event);

    /* An event that failed its run starts from nothing when the set brings it in again. */
    if (!count || count->total_quality == QUALITY_ABSENT)
        run->truth = 0;
    if (count && count->total_quality == QUALITY_EXACT)
        assert_int_equal(count->total, run->truth);
    else
        run->complained = true;
    if (frame->schema->engine == ENGINE_BPF)
        assert_adds_up(frame);
    frame_unref(frame);
    return true;
}

static void add_events(struct selection *selection)
{
    script_add_event(selection, "soft", SCRIPT_SOFTWARE, 1);
    script_add_event(selection, "a", SCRIPT_CORE, 2);
    script_add_event(selection, "b", SCRIPT_CORE, 3);
    script_add_event(selection, "box", SCRIPT_BOX, 4);
    script_add_ratio(selection, "ratio", "a", "b");
}

static void cycle_cpu(struct run *run)
{
    script_set_online(1, false);
    meter_hotplug(run->run->meter, &(struct cpuset){{2}});
    script_set_online(1, true);
    meter_hotplug(run->run->meter, &(struct cpuset){{2}});
}

/* Returns whether the failure came about. */
static bool run_once(enum engine_kind engine, long allocations, long calls)
{
    struct run run = {run_boot((struct script_machine){.cpus = 2, .counters = 2}), 0, false};
    struct selection more = {0};
    struct selection set = {0};

    run_watch_self(run.run);
    add_events(&run.run->selection);
    add_events(&set);
    script_add_event(&more, "c", SCRIPT_CORE, 5);
    alloc_fail_after(allocations);
    script_fail_after(calls, FAULT_ERROR);

    const bool finished =
        run_try_start(run.run, engine) && act(&run, COMMAND_READ, "", NULL) &&
        act(&run, COMMAND_ADD, "", &more) && act(&run, COMMAND_DISABLE, "a", NULL) &&
        act(&run, COMMAND_ENABLE, "all", NULL) && act(&run, COMMAND_RESET, "b", NULL) &&
        act(&run, COMMAND_REMOVE, "box", NULL) && act(&run, COMMAND_USE_SET, "", &set) &&
        act(&run, COMMAND_READ, "", NULL);
    const bool undisturbed = finished && !run.complained;

    if (finished) {
        cycle_cpu(&run);
        act(&run, COMMAND_FINISH, "", NULL);
    }

    const bool failed = allocations < 0 ? script_failed() : alloc_failed();
    alloc_fail_after(-1);
    assert_true(run.run->meter || run.run->err.cause[0]);
    assert_true(failed || undisturbed);
    selection_free(&more);
    selection_free(&set);
    run_end(run.run);
    return failed;
}

static const enum engine_kind engines[] = {ENGINE_AUTO, ENGINE_TASKS};

static void each_kernel_call_may_fail(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        long calls = 0;

        while (run_once(engines[i], -1, calls))
            calls++;
        assert_true(calls > 100);
    }
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        long allocations = 0;

        while (run_once(engines[i], allocations, -1))
            allocations++;
        assert_true(allocations > 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kernel_call_may_fail),
        cmocka_unit_test(each_allocation_may_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
