#include "countertop/view/readout.h"

#include <math.h>
#include <string.h>

#include "support/scene.h"
#include "support/unit.h"

static void a_cell_says_what_its_number_is_worth(void **state)
{
    static const struct {
        const char *unit;
        enum event_state state;
        bool totals;
        struct value value;
        const char *cell, *quantity;
    } cases[] = {
        {"", EVENT_ENABLED, false, {0, QUALITY_EXACT, false}, "0", "0/s"},
        {"", EVENT_ENABLED, false, {0.001, QUALITY_ESTIMATE, false}, "~<0.01", "~<0.01/s"},
        {"", EVENT_ENABLED, false, {0, QUALITY_UNKNOWN, false}, "?", "?"},
        {"", EVENT_ENABLED, false, {0, QUALITY_ABSENT, false}, "-", "-"},
        {"", EVENT_ENABLED, false, {0, QUALITY_ABSENT, true}, "none", "none"},
        {"", EVENT_ENABLED, true, {999999, QUALITY_ESTIMATE, false}, "~999999", "~999999"},
        {"", EVENT_ENABLED, true, {1e6, QUALITY_EXACT, false}, "1.00M", "1.00M"},
        {"", EVENT_DISABLED, false, {5, QUALITY_EXACT, false}, "off", "off"},
        {"", EVENT_DISABLED, true, {5, QUALITY_EXACT, false}, "5", "5"},
        {"", EVENT_DENIED, true, {0, QUALITY_ABSENT, false}, "denied", "denied"},
        {"", EVENT_UNSUPPORTED, false, {0, QUALITY_ABSENT, false}, "n/a", "n/a"},
        {"", EVENT_UNAUTHORIZED, false, {0, QUALITY_ABSENT, false}, "unauth", "unauth"},
        {"Joules", EVENT_ENABLED, false, {45.25, QUALITY_EXACT, false}, "45.2W", "45.2W"},
        {"Joules", EVENT_ENABLED, true, {4500, QUALITY_ESTIMATE, false}, "~4.50kJ", "~4.50kJ"},
        {"ns", EVENT_ENABLED, false, {998e6, QUALITY_EXACT, false}, "998ms", "998ms/s"},
        {"msec", EVENT_ENABLED, true, {1.2e6, QUALITY_ESTIMATE, false}, "~20min", "~20min"},
        {"MiB", EVENT_ENABLED, false, {1200, QUALITY_EXACT, false}, "1.20k", "1.20k MiB/s"},
    };
    const struct column column = {COLUMN_EVENT, 0};
    struct schema *schema = scene_schema(1, 1);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct basis basis = {.totals = cases[i].totals};

        schema->events[0].label.unit = cases[i].unit;
        schema->events[0].state = cases[i].state;
        assert_string_equal(readout_cell(schema, column, basis, cases[i].value).text,
                            cases[i].cell);
        assert_string_equal(readout_quantity(schema, column, basis, cases[i].value).text,
                            cases[i].quantity);
        for (int power = -12; power < 40; power++) {
            const struct value value = {1.2345 * pow(3.1, power), QUALITY_ESTIMATE, false};

            assert_in_range(strlen(readout_cell(schema, column, basis, value).text), 1,
                            readout_cell_width(schema, column, basis));
        }
    }
    schema_unref(schema);
}

static void coverage_is_never_rounded_to_all_or_nothing(void **state)
{
    (void)state;
    assert_string_equal(readout_coverage(1).text, "100%");
    assert_string_equal(readout_coverage(0.9999).text, "99%");
    assert_string_equal(readout_coverage(2.0 / 3).text, "67%");
    assert_string_equal(readout_coverage(0.001).text, "<1%");
    assert_string_equal(readout_coverage(0).text, "0%");
    assert_string_equal(readout_coverage(NAN).text, "-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cell_says_what_its_number_is_worth),
        cmocka_unit_test(coverage_is_never_rounded_to_all_or_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
