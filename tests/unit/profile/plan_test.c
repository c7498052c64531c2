/* Plans against a kernel of our own, which takes the place of the C library's syscall(). */
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "countertop/event/resolver.h"
#include "profile/record/sampling_plan.h"

enum {
    IBS_OP = 12
};

/* Everything opens but IBS for a thread, as before Linux 6.2. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): its own is reserved */
long syscall(long number, ...)
{
    va_list arguments;

    if (number != SYS_perf_event_open) {
        errno = ENOSYS;
        return -1;
    }
    va_start(arguments, number);
    const struct perf_event_attr *attr = va_arg(arguments, const struct perf_event_attr *);
    const pid_t pid = va_arg(arguments, pid_t);
    va_end(arguments);

    errno = EINVAL;
    return attr->type == IBS_OP && pid != -1 ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* The period in the plan, or 0 if there is no plan. */
static uint64_t planned_period(const char *event, struct sampling_request request,
                               struct error *err)
{
    static const struct tree_file files[] = {
        {"sys/devices/system/cpu/online", "0-1"},
        {"sys/bus/event_source/devices/ibs_op/type", "12"},
        {"sys/bus/event_source/devices/ibs_op/format/cnt_ctl", "config:19"},
    };
    struct selection selection = {0};
    struct sampling_plan plan;

    setenv("COUNTERTOP_ROOT", temp_tree(files, COUNT_OF(files)), 1);

    struct resolver *resolver = resolver_open(NULL, err);
    assert_true(resolver_add(resolver, event, &selection, err));

    const uint64_t period = sampling_plan_make(&plan, &selection, &request, err)
                                ? plan.events.items[0].attr.fields.sample_period
                                : 0;
    sampling_plan_free(&plan);
    selection_free(&selection);
    resolver_close(resolver);
    return period;
}

static void a_pmu_that_cannot_follow_a_thread_says_what_works(void **state)
{
    struct sampling_request request = {.period = 65536};
    struct error err;

    (void)state;
    assert_int_equal(planned_period("ibs_op/cnt_ctl=1/", request, &err), 65536);
    request.per_task = true;
    assert_int_equal(planned_period("ibs_op/cnt_ctl=1/", request, &err), 0);
    assert_contains(err.remedy, "-a or -C");
}

static void a_timer_has_the_period_that_the_kernel_will_use(void **state)
{
    struct error err;

    (void)state;
    assert_int_equal(planned_period("cpu-clock", (struct sampling_request){.period = 1}, &err),
                     10000);
    assert_int_equal(planned_period("task-clock", (struct sampling_request){.period = 10001}, &err),
                     10001);
    assert_int_equal(planned_period("faults", (struct sampling_request){.period = 1}, &err), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pmu_that_cannot_follow_a_thread_says_what_works),
        cmocka_unit_test(a_timer_has_the_period_that_the_kernel_will_use),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
