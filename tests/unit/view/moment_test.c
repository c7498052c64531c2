#include "countertop/view/moment.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "countertop/base/clock.h"
#include "support/scene.h"
#include "support/unit.h"

enum {
    REFUSED = -1,
    OUTSIDE = -2,
    LAST = 12 * 3600, /* 02:00 on the next day */
};

static void times_are_read_as_people_write_them(void **state)
{
    static const struct {
        const char *text;
        int now, want; /* seconds from the first frame; `now` is 0 for none */
    } cases[] = {
        {"14:02:11", 0, 131},
        {" 14:02 ", 0, 120},
        {"01:00", 0, 11 * 3600},
        {"15:00", LAST, 3600},
        {"2026-03-02 00:00", 0, 36000},
        {"2026-03-01T14:00:05", 0, 5},
        {"@1772373610", 0, 10},
        {"START", 50, 0},
        {"end", 0, LAST},
        {"-30s", 100, 70},
        {"-30", 100, 70},
        {"+5M", 100, 400},
        {"+1.5 h", 0, 5400},
        {"-1m", 0, LAST - 60},
        {"-1e30h", 5, 0},
        {"+99h", 5, LAST},
        {"13:59", 0, OUTSIDE},
        {"2025-03-01 14:10", 0, OUTSIDE},
        {"@99999999999999999", 0, OUTSIDE},
        {"", 0, REFUSED},
        {"-", 0, REFUSED},
        {"+s", 0, REFUSED},
        {"25:00", 0, REFUSED},
        {"14:02x", 0, REFUSED},
        {"+0.25d", 0, 6 * 3600},
        {"+5y", 0, REFUSED},
    };

    struct era era = {SCENE_START_NS, SCENE_START_NS + LAST * NS_PER_SECOND};
    const struct eras eras = {{&era, 1}};

    (void)state;
    setenv("TZ", "UTC", 1);
    tzset();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const uint64_t now =
            cases[i].now ? SCENE_START_NS + (uint64_t)cases[i].now * NS_PER_SECOND : 0;
        struct error err;
        uint64_t time_ns;
        int got;

        if (moment_parse(cases[i].text, (struct moment_context){&eras, now}, &time_ns, &err))
            got = (int)((time_ns - SCENE_START_NS) / NS_PER_SECOND);
        else
            got = strstr(err.remedy, "from 2026-03-01 14:00:00 to 2026-03-02 02:00:00") ? OUTSIDE
                                                                                        : REFUSED;
        if (got != cases[i].want)
            fail_msg("'%s' gave %d, not %d", cases[i].text, got, cases[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(times_are_read_as_people_write_them)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
