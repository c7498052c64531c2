/* Trials against kernels that refuse what Arm's and a KVM host's do. */
#include "support/unit.h"

#include <errno.h>

#include "countertop/kernel/trial.h"

enum {
    LITTLE_TYPE = 8
};

static int refusal_of_core_types;

static int open_on_old_arm(const union perf_attr *attr, struct perf_target target)
{
    (void)target;
    return attr->fields.type == LITTLE_TYPE ? 3 : -refusal_of_core_types;
}

static int open_beside_mediated_guest(const union perf_attr *attr, struct perf_target target)
{
    (void)target;
    return attr->fields.exclude_guest ? 3 : -EOPNOTSUPP;
}

static void close_nothing(int fd)
{
    (void)fd;
}

static void big_little_falls_back_on_architected_numbers(void **state)
{
    static const int errors[] = {ENOENT /* 5.13 to 6.5 */, EINVAL /* 5.10 */};
    const struct kernel kernel = {.open = open_on_old_arm, .close = close_nothing};

    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(errors); i++) {
        struct trial trial = {&kernel, &(struct access){.has_core_pmu = true}, "armv8_cortex_a53"};

        refusal_of_core_types = errors[i / 2];
        trial.attr.fields.sample_period = i % 2 * 4000;
        trial.config.config = (uint64_t)LITTLE_TYPE << 32 | PERF_COUNT_HW_CPU_CYCLES;
        assert_int_equal(trial_open(&trial), 3);
        assert_int_equal(trial.attr.fields.type, LITTLE_TYPE);
        assert_int_equal(trial.attr.fields.config, 0x11);
    }
}

static void a_host_that_hands_its_pmu_to_guests_leaves_them_out(void **state)
{
    static const struct tree_file files[] = {
        {"sys/module/kvm_amd/parameters/enable_mediated_pmu", "Y\n"},
        {"sys/bus/event_source/devices/cpu/type", "4\n"},
    };
    const struct kernel kernel = {.open = open_beside_mediated_guest, .close = close_nothing};

    (void)state;
    setenv("COUNTERTOP_ROOT", temp_tree(files, COUNT_OF(files)), 1);

    const struct access access = access_read();
    struct trial host = {&kernel, &access, "cpu"};
    struct trial guests = {&kernel, &access, "cpu", .config.exclude_host = true};

    assert_int_equal(trial_open(&host), 3);
    assert_true(host.config.exclude_guest);
    assert_int_equal(trial_open(&guests), -EOPNOTSUPP);
    assert_contains(guests.why.remedy, "inside the guest");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(big_little_falls_back_on_architected_numbers),
        cmocka_unit_test(a_host_that_hands_its_pmu_to_guests_leaves_them_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
