#include "app/subcommands/doctor.h"

#include <errno.h>
#include <string.h>

#include "support/unit.h"

static void each_obstacle_gets_its_fix(void **state)
{
    static const struct {
        const char *subject;
        struct examination examination;
        enum finding_verdict verdict;
        const char *text, *fix;
    } cases[] = {
        {"machine", {.access.has_perf = false}, VERDICT_NO, "without perf", "CONFIG_PERF_EVENTS"},
        {"hardware PMU",
         {.access.virtual_machine = true},
         VERDICT_NO,
         "Root will not",
         "hypervisor"},
        {"hardware PMU", {.access.virtual_machine = false}, VERDICT_NO, "Root will not", "kernel"},
        {"paranoid level", {.access.paranoid = 3, .counts_cpus = true}, VERDICT_OK, "is 3", ""},
        {"capabilities", {.access.sys_admin = true}, VERDICT_OK, "CAP_SYS_ADMIN", ""},
        {"capabilities", {.access = {.perfmon = true, .bpf = true}}, VERDICT_OK, "CAP_BPF", ""},
        {"capabilities", {.access.perfmon = true}, VERDICT_LIMITED, "no CAP_BPF", "setcap"},
        {"capabilities",
         {.access = {.paranoid = 3, .closed_errno = EACCES, .perfmon = true, .bpf = true}},
         VERDICT_NO,
         "no CAP_SYS_ADMIN",
         "sudo"},
        {"NMI watchdog",
         {.access = {.nmi_watchdog = true, .has_core_pmu = true}},
         VERDICT_LIMITED,
         "holds one",
         "kernel.nmi_watchdog=0"},
        {"NMI watchdog", {.access.nmi_watchdog = true}, VERDICT_OK, "no hardware counters", ""},
        {"thread engine", {.counts_cpus = true, .bpf_loads = true}, VERDICT_OK, "bpf:", ""},
        {"thread engine", {.counts_own_threads = true}, VERDICT_LIMITED, "tasks: your own", ""},
        {"thread engine", {.access.closed_errno = EACCES}, VERDICT_LIMITED, "proc:", ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct finding finding = {0};

        for (size_t check = 0; check < doctor_check_count; check++)
            if (strcmp(doctor_checks[check].subject, cases[i].subject) == 0)
                doctor_checks[check].run(&cases[i].examination, &finding);
        assert_contains(buffer_text(&finding.text), cases[i].text);
        assert_contains(buffer_text(&finding.fix), cases[i].fix);
        assert_int_equal(finding.fix.length > 0, *cases[i].fix != '\0');
        assert_int_equal(finding.verdict, cases[i].verdict);
        buffer_free(&finding.text);
        buffer_free(&finding.fix);
    }
}

static void outside_text_is_inert_and_wrapped(void **state)
{
    const struct examination examination = {
        .why_no_bpf = {.cause = "\033[2J one two three four five six seven eight nine ten eleven",
                       .remedy = "mend it"},
    };
    struct buffer report = {0};

    (void)state;
    doctor_write(&examination, &report);
    assert_contains(report.data,
                    "BPF            no      \\x1b[2J one two three four five six seven eight nine\n"
                    "                       ten eleven\n"
                    "               fix:    mend it\n");
    buffer_free(&report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_obstacle_gets_its_fix),
        cmocka_unit_test(outside_text_is_inert_and_wrapped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
