#include "store/codec/rice.h"

#include "support/unit.h"

enum {
    COUNT = 1000
};

struct code {
    void (*put)(struct buffer *out, const uint64_t *numbers, size_t count);
    void (*take)(struct wire *wire, uint64_t *numbers, size_t count);
};

static const struct code dense = {rice_put, rice_take};
static const struct code sparse = {rice_put_sparse, rice_take_sparse};

/* Returns the bytes that they took. */
static size_t round_trip(struct code code, const uint64_t *numbers, size_t count)
{
    struct buffer coded = {0};
    uint64_t again[COUNT];

    code.put(&coded, numbers, count);

    const size_t length = coded.length;
    struct wire whole = wire_of_buffer(&coded);
    code.take(&whole, again, count);
    assert_false(whole.overrun || wire_left(&whole));
    assert_memory_equal(again, numbers, count * sizeof *numbers);

    struct wire cut = wire_of(coded.data, length - 1);
    code.take(&cut, again, count);
    assert_true(cut.overrun);
    buffer_free(&coded);
    return length;
}

static void numbers_of_any_width_survive(void **state)
{
    struct prng prng = prng_seeded(1);
    uint64_t numbers[COUNT];

    (void)state;
    for (uint64_t widths = 1; widths <= 64; widths++) {
        for (size_t i = 0; i < COUNT; i++)
            numbers[i] = (i % 7 ? prng_next(&prng) : UINT64_MAX) >> prng_below(&prng, widths);
        round_trip(dense, numbers, 1 + prng_below(&prng, COUNT));
        round_trip(sparse, numbers, 1 + prng_below(&prng, COUNT));
    }
}

static void noise_takes_little_more_than_its_bits(void **state)
{
    struct prng prng = prng_seeded(2);
    uint64_t numbers[COUNT];

    (void)state;
    for (unsigned width = 2; width < 56; width++) {
        for (size_t i = 0; i < COUNT; i++)
            numbers[i] = prng_next(&prng) >> (64 - width);
        numbers[COUNT / 2] = UINT64_MAX;
        assert_in_range(round_trip(dense, numbers, COUNT), COUNT * width / 8,
                        COUNT * (width + 1) / 8);
    }
}

static void zeros_take_next_to_nothing(void **state)
{
    struct prng prng = prng_seeded(3);
    uint64_t numbers[COUNT] = {0};
    const size_t others = 50;

    (void)state;
    assert_in_range(round_trip(sparse, numbers, COUNT), 1, 4);
    for (size_t i = 0; i < others; i++)
        numbers[prng_below(&prng, COUNT)] = prng_next(&prng) >> 40;
    assert_in_range(round_trip(sparse, numbers, COUNT), 2 * others, 17 * others / 4);
}

static void a_gap_past_the_end_is_refused(void **state)
{
    uint64_t numbers[COUNT] = {[COUNT - 1] = 1};
    struct buffer coded = {0};

    (void)state;
    rice_put_sparse(&coded, numbers, COUNT);

    struct wire wire = wire_of_buffer(&coded);
    rice_take_sparse(&wire, numbers, COUNT / 2);
    assert_true(wire.overrun);
    buffer_free(&coded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_any_width_survive),
        cmocka_unit_test(noise_takes_little_more_than_its_bits),
        cmocka_unit_test(zeros_take_next_to_nothing),
        cmocka_unit_test(a_gap_past_the_end_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
