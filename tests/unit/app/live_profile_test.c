/* On the real kernel, with a child that spends its time 3:1. */
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "app/screen/live_profile.h"
#include "countertop/base/clock.h"
#include "countertop/kernel/launch.h"

struct subject {
    struct launch launch;
    int input[2];
    struct resolver *resolver;
    struct live_profile *profile;
    struct function_report report;
};

static void watch_program(struct subject *subject, const char *path, char *argument,
                          struct function_request request)
{
    char *const argv[] = {(char *)build_path(path), argument, NULL};
    struct error err;
    int ready[2];
    char line[8];

    needs_no_emulator();
    if (access(argv[0], X_OK) != 0)
        skip_because("needs make workloads");
    needs_root();
    assert_int_equal(pipe(ready), 0);
    assert_int_equal(pipe2(subject->input, O_CLOEXEC), 0);
    assert_true(launch_prepare(&subject->launch, argv,
                               (struct launch_streams){subject->input[0], ready[1], -1, false},
                               &err));
    assert_true(launch_release(&subject->launch, &err));
    assert_true(read(ready[0], line, sizeof line) > 0);
    close(ready[0]);
    close(ready[1]);

    subject->resolver = resolver_open(NULL, &err);
    request.pid = request.tid = subject->launch.pid;
    subject->profile =
        live_profile_open(subject->resolver, &request, NULL, &(struct scope){0}, &err);
    if (!subject->profile)
        fail_msg("%s", err.cause);
}

static void watch(struct subject *subject, const char *event)
{
    watch_program(subject, "tests/workloads/three_to_one", "30",
                  (struct function_request){.event = event});
}

/* Of the stacks in which `caller` has called `name`, at any depth. */
static uint64_t weight_of(const struct function_report *report, const char *name,
                          const char *caller)
{
    uint64_t weight = 0;

    for (const struct call_stack *stack = report->stacks; stack < report->stacks + report->count;
         stack++)
        for (size_t i = 1; i < stack->depth; i++)
            if (strstr(stack->frames[i - 1]->name, name) &&
                strcmp(stack->frames[i]->name, caller) == 0)
                weight += stack->weight;
    return weight;
}

/* The last report is freed. */
static const struct function_report *update(struct subject *subject)
{
    arena_free(&subject->report.arena);
    assert_true(live_profile_take_samples(subject->profile));
    assert_true(live_profile_report(subject->profile, &subject->report));
    return &subject->report;
}

static const struct function_report *wait_for_samples(struct subject *subject, uint64_t count)
{
    do {
        assert_true(live_profile_fd(subject->profile) >= 0);
        poll(&(struct pollfd){live_profile_fd(subject->profile), POLLIN, 0}, 1, 20);
    } while (update(subject)->samples < count);
    return &subject->report;
}

static void stop(struct subject *subject)
{
    arena_free(&subject->report.arena);
    live_profile_close(subject->profile);
    resolver_close(subject->resolver);
    close(subject->input[0]);
    close(subject->input[1]);
    launch_close(&subject->launch);
}

static void functions_come_with_their_shares_and_callers(void **state)
{
    struct subject subject = {0};

    (void)state;
    watch(&subject, NULL);

    const struct function_report *report = wait_for_samples(&subject, 800);
    assert_string_equal(report->event, "cpu-clock");
    assert_in_range(100 * weight_of(report, "heavy", "alternate") / report->weight, 70, 80);
    assert_in_range(100 * weight_of(report, "light", "alternate") / report->weight, 20, 30);
    stop(&subject);
}

static void it_says_when_it_falls_back_and_when_the_thread_ends(void **state)
{
    struct subject subject = {0};

    (void)state;
    watch(&subject, "software/config=99/");

    const struct function_report *report = wait_for_samples(&subject, 1);
    assert_string_equal(report->event, "cpu-clock");
    assert_contains(report->note, "cpu-clock instead");

    launch_terminate(&subject.launch);
    poll(&(struct pollfd){subject.launch.exit_fd, POLLIN, 0}, 1, -1);
    report = update(&subject);
    assert_contains(report->note, "has ended");
    assert_true(report->count > 0);
    assert_int_equal(live_profile_fd(subject.profile), -1);
    stop(&subject);
}

static void a_thread_that_is_stuck_shows_where_and_for_how_long(void **state)
{
    const uint64_t start = clock_monotonic_ns();
    struct subject subject = {0};

    (void)state;
    watch_program(&subject, "tests/workloads/waiter", "stuck",
                  (struct function_request){.waits = true});

    const uint64_t opened = clock_monotonic_ns();
    wait_for_samples(&subject, 3);

    const uint64_t least = clock_monotonic_ns() - opened;
    const struct function_report *report = update(&subject);
    assert_true(report->is_time);
    assert_in_range(weight_of(report, "vfork", "stuck"), least / 2, clock_monotonic_ns() - start);
    stop(&subject);
}

/* As older kernels do for a hardware event and a software one. This cannot be undone. */
static void refuse_to_share_rings(void)
{
    const uint32_t low_half = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(uint32_t) : 0;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1]) + low_half),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PERF_EVENT_IOC_SET_OUTPUT, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(steps), steps}) !=
            0)
        skip_because("needs seccomp filters");
}

static void it_works_where_events_cannot_share_a_ring(void **state)
{
    needs_no_emulator();
    refuse_to_share_rings();
    functions_come_with_their_shares_and_callers(state);
    it_says_when_it_falls_back_and_when_the_thread_ends(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_come_with_their_shares_and_callers),
        cmocka_unit_test(it_says_when_it_falls_back_and_when_the_thread_ends),
        cmocka_unit_test(a_thread_that_is_stuck_shows_where_and_for_how_long),
        cmocka_unit_test(it_works_where_events_cannot_share_a_ring), /* last */
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
