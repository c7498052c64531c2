#include "store/codec/rice.h"

#include "support/unit.h"

enum {
    COUNT = 1000
};

/* Returns the bytes that they took. */
static size_t round_trip(const uint64_t *numbers, size_t count)
{
    struct buffer coded = {0};
    uint64_t again[COUNT];

    rice_put(&coded, numbers, count);

    const size_t length = coded.length;
    struct wire whole = wire_of_buffer(&coded);
    rice_take(&whole, again, count);
    assert_false(whole.overrun || wire_left(&whole));
    assert_memory_equal(again, numbers, count * sizeof *numbers);

    struct wire cut = wire_of(coded.data, length - 1);
    rice_take(&cut, again, count);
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
        round_trip(numbers, 1 + prng_below(&prng, COUNT));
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
        assert_in_range(round_trip(numbers, COUNT), COUNT * width / 8, COUNT * (width + 1) / 8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_any_width_survive),
        cmocka_unit_test(noise_takes_little_more_than_its_bits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
