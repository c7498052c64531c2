#include <stdio.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/kernel/procfs.h"
#include "support/unit.h"

static uint64_t tick_ns(void)
{
    return NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

static void no_name_confuses_the_fields_after_it(void **state)
{
    static const char *const names[] = {"web: main", "(sd-x)", ":-) 1 2 3", "a\nb) R 1", ""};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct task_stat stat;
        char text[256];

        snprintf(
            text, sizeof text,
            "9 (%s) S 4 5 6 0 -1 64 10 11 12 13 14 15 0 0 -2 0 1 0 22 23 24 18446744073709551615 "
            "0 0 0 0 0 0 0 0 0 0 0 0 17 39 0\n",
            names[i]);
        assert_true(procfs_parse_stat(text, &stat));
        assert_string_equal(stat.comm, names[i]);
        assert_true(stat.state == 'S' && stat.parent == 4 && stat.cpu == 39);
        assert_true(stat.minor_faults == 10 && stat.major_faults == 12);
        assert_true(stat.busy_ns == 29 * tick_ns() && stat.start_ns == 22 * tick_ns());
    }
    assert_false(procfs_parse_stat("9 (cut) S 4 5", &(struct task_stat){0}));
}

static void status_gives_the_effective_user_and_both_kinds_of_switch(void **state)
{
    struct task_status status;

    (void)state;
    assert_true(
        procfs_parse_status("Name:\tTgid: 1\nTgid:\t812\nUid:\t0\t108\t0\t0\n"
                            "voluntary_ctxt_switches:\t30\nnonvoluntary_ctxt_switches:\t4\n",
                            &status));
    assert_true(status.pid == 812 && status.uid == 108 && status.switches == 34);
}

static void cpu_times_keep_the_kernels_numbers(void **state)
{
    const char *at = "cpu  9 9 9 9 9 9 9\ncpu4 1 2 3 400 500 6 7 800\ncpu9 0 0 1 0 0 0 0\nintr 5\n";
    uint64_t busy_ns;
    int cpu;

    (void)state;
    assert_true(procfs_next_cpu_time(&at, &cpu, &busy_ns) && cpu == 4 && busy_ns == 19 * tick_ns());
    assert_true(procfs_next_cpu_time(&at, &cpu, &busy_ns) && cpu == 9);
    assert_false(procfs_next_cpu_time(&at, &cpu, &busy_ns));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_name_confuses_the_fields_after_it),
        cmocka_unit_test(status_gives_the_effective_user_and_both_kinds_of_switch),
        cmocka_unit_test(cpu_times_keep_the_kernels_numbers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
