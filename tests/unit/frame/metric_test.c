#include "countertop/frame/metric.h"

#include <math.h>

#include "countertop/base/clock.h"
#include "countertop/frame/formula.h"
#include "support/failing_alloc.h"
#include "support/unit.h"

enum {
    TEN,
    FOUR,
    ZERO,
    SCALED,
    NEVER_RAN,
    OFF,
    LATE,   /* reset alone, halfway through */
    NEARLY, /* enabled a moment after the others */
    BOX,
    LOST_BOX, /* unknown on socket 1 */
    EVENT_COUNT
};

static const char *const names[EVENT_COUNT] = {"ten", "four", "zero",   "scaled", "never",
                                               "off", "late", "nearly", "box",    "lost"};

#define INTERVAL (2 * NS_PER_SECOND)

static struct schema *make_schema(const char *formula)
{
    struct schema *schema = schema_new();

    schema->event_count = EVENT_COUNT;
    schema->events = ARENA_NEW(&schema->arena, struct event_info, EVENT_COUNT);
    for (size_t i = 0; i < EVENT_COUNT; i++)
        schema->events[i].label = (struct event_label){.name = names[i], .shared = i >= BOX};
    schema->metric_count = 1;
    schema->metrics = ARENA_NEW(&schema->arena, struct metric_info, 1);
    schema->metrics[0].label = (struct metric_label){.name = "m", .formula = formula, .scale = 1};
    return schema;
}

/* The total is that of five such intervals. */
static void put(struct row *row, size_t event, struct count count)
{
    count.total = 5 * count.delta;
    count.total_quality = count.quality;
    row->counts[event] = count;
}

/* One CPU, on socket 1 of two. */
static struct frame *make_frame(const struct schema *schema)
{
    struct frame *frame = frame_new(schema);

    frame->interval_ns = INTERVAL;
    frame->cpus = ARENA_NEW(&frame->arena, struct cpu_row, frame->cpu_count = 1);
    frame->sockets = ARENA_NEW(&frame->arena, struct row, frame->socket_count = 2);

    struct row *cpu = &frame->cpus[0].row;
    struct row *rows[] = {&frame->all, &frame->sockets[0], &frame->sockets[1], cpu};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_true(row_init(rows[i], ROW_WIDE, schema, &frame->arena));
        rows[i]->socket = (int32_t[]){PLACE_UNKNOWN, 0, 1, 1}[i];
    }
    put(cpu, TEN, count_exact(10, INTERVAL));
    put(cpu, FOUR, count_exact(4, INTERVAL));
    put(cpu, ZERO, count_exact(0, INTERVAL));
    put(cpu, SCALED, count_scale((struct reading){3, INTERVAL, INTERVAL / 2}));
    put(cpu, NEVER_RAN, count_unknown(INTERVAL));
    put(cpu, LATE, count_exact(1, INTERVAL));
    put(cpu, NEARLY, count_exact(1, INTERVAL));
    put(&frame->sockets[0], BOX, count_exact(100, 3 * INTERVAL));
    put(&frame->sockets[1], BOX, count_exact(300, 3 * INTERVAL));
    put(&frame->sockets[0], LOST_BOX, count_exact(7, INTERVAL));
    put(&frame->sockets[1], LOST_BOX, count_unknown(INTERVAL));
    for (size_t i = 1; i < COUNT_OF(rows); i++)
        row_add(schema, &frame->all, rows[i]);
    for (size_t i = 0; i < EVENT_COUNT; i++)
        frame->tallies[i].counted_ns = 5 * INTERVAL;
    frame->tallies[LATE].counted_ns /= 2;
    frame->tallies[NEARLY].counted_ns -= NS_PER_MS;
    return frame;
}

enum place {
    CPU,
    SOCKET,
    ALL,
};

static void rows_evaluate_their_own_counts(void **state)
{
    static const struct {
        const char *formula;
        enum place place;
        bool totals;
        struct value want;
    } cases[] = {
        {"ten / four", CPU, false, {2.5, QUALITY_EXACT, false}},
        {"-TEN % four + max(ten, four)", CPU, false, {8, QUALITY_EXACT, false}},
        {"zero / ten", CPU, false, {0, QUALITY_EXACT, false}},
        {"scaled / four", CPU, false, {1.5, QUALITY_ESTIMATE, false}},
        {"1 + ten / zero", CPU, false, {0, QUALITY_ABSENT, true}},
        {"d_ratio(ten, zero)", CPU, false, {0, QUALITY_EXACT, false}},
        {"d_ratio(ten, never)", CPU, false, {0, QUALITY_UNKNOWN, false}},
        {"never / zero", CPU, false, {0, QUALITY_UNKNOWN, false}},
        {"0 * off", CPU, false, {0, QUALITY_ABSENT, false}},
        {"ten / nosuch", CPU, false, {0, QUALITY_ABSENT, false}},
        {"ten * #num_cpus", CPU, false, {0, QUALITY_ABSENT, false}},
        {"ten * 1e308", CPU, false, {0, QUALITY_UNKNOWN, false}},
        {"NaN", CPU, false, {0, QUALITY_UNKNOWN, false}},
        {"ten % zero", CPU, false, {0, QUALITY_UNKNOWN, false}},
        {"never if zero else ten", CPU, false, {10, QUALITY_EXACT, false}},
        {"ten if scaled else off", CPU, false, {10, QUALITY_ESTIMATE, false}},
        {"ten if never else four", CPU, false, {0, QUALITY_UNKNOWN, false}},
        {"ten / duration_time", CPU, false, {5, QUALITY_EXACT, false}},
        {"ten / duration_time", CPU, true, {5, QUALITY_EXACT, false}},
        {"rate(ten)", CPU, false, {5, QUALITY_EXACT, false}},
        {"rate(ten)", CPU, true, {50, QUALITY_EXACT, false}},
        {"late / ten", CPU, false, {0.1, QUALITY_EXACT, false}},
        {"late / ten", CPU, true, {0, QUALITY_UNKNOWN, false}},
        {"late / duration_time", CPU, true, {1, QUALITY_EXACT, false}},
        {"nearly / ten", CPU, true, {0.1, QUALITY_ESTIMATE, false}},
        {"box", CPU, false, {0, QUALITY_ABSENT, false}},
        {"ten + socket(box / 3) + four", CPU, false, {114, QUALITY_EXACT, false}},
        {"socket(box) * ten + socket(socket(box))", CPU, false, {3300, QUALITY_EXACT, false}},
        {"socket(box)", ALL, false, {400, QUALITY_EXACT, false}},
        {"box / each_socket(10)", SOCKET, false, {10, QUALITY_EXACT, false}},
        {"box / each_socket(10)", ALL, false, {20, QUALITY_EXACT, false}},
        {"time_enabled(box)", SOCKET, false, {6, QUALITY_EXACT, false}},
        {"time_enabled(box)", ALL, true, {60, QUALITY_EXACT, false}},
        {"lost", SOCKET, false, {7, QUALITY_EXACT, false}},
        {"lost", ALL, false, {0, QUALITY_UNKNOWN, false}},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct schema *schema = make_schema(cases[i].formula);
        struct error err;

        assert_true(metrics_bind(schema, &err));

        struct frame *frame = make_frame(schema);
        const struct row *rows[] = {&frame->cpus[0].row, &frame->sockets[0], &frame->all};
        const struct value got = metric_value(frame, rows[cases[i].place], 0, cases[i].totals);
        if (!(fabs(got.number - cases[i].want.number) < 1e-9) ||
            got.quality != cases[i].want.quality || got.no_activity != cases[i].want.no_activity)
            fail_msg("case %zu, %s: %g, quality %d", i, cases[i].formula, got.number, got.quality);
        frame_unref(frame);
        schema_unref(schema);
    }
}

/* The shape that keeps most operands waiting. The sanitizers would see an overflow. */
static void the_deepest_formula_fits_the_stack(void **state)
{
    struct buffer text = {0};
    struct error err;

    (void)state;
    for (int i = 1; i < MAX_FORMULA_DEPTH; i++)
        buffer_puts(&text, "min(1, 1 if 1 | 1 ^ 1 & 1 < 1 + 1 * ");
    buffer_puts(&text, "ten");
    for (int i = 1; i < MAX_FORMULA_DEPTH; i++)
        buffer_puts(&text, " else 0)");

    struct schema *schema = make_schema(text.data);
    assert_true(metrics_bind(schema, &err));

    struct frame *frame = make_frame(schema);
    assert_true(metric_value(frame, &frame->all, 0, false).number == 1);
    frame_unref(frame);
    schema_unref(schema);
    buffer_free(&text);
}

static void a_bad_formula_is_refused_by_name(void **state)
{
    struct schema *schema = make_schema("ten /");
    struct error err;

    (void)state;
    assert_false(metrics_bind(schema, &err));
    assert_contains(err.cause, "metric 'm': expected a number");
    schema_unref(schema);
}

static void binding_survives_a_lack_of_memory(void **state)
{
    (void)state;
    for (long n = 0;; n++) {
        struct schema *schema = make_schema("ten / four");
        struct error err;

        alloc_fail_after(n);

        const bool bound = metrics_bind(schema, &err);
        alloc_fail_after(-1);
        schema_unref(schema);
        assert_int_equal(bound, !alloc_failed());
        if (bound)
            break;
        assert_contains(err.cause, "out of memory");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_evaluate_their_own_counts),
        cmocka_unit_test(the_deepest_formula_fits_the_stack),
        cmocka_unit_test(a_bad_formula_is_refused_by_name),
        cmocka_unit_test(binding_survives_a_lack_of_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
