#include "store/codec/rice.h"

#include "countertop/base/macros.h"

/* docs/store-format.md spells the code out, and stores depend on each of these. */
enum {
    WINDOW = 16, /* numbers that the mean is taken over */
    ESCAPE = 12, /* ones, after which a number is given by its width */
    WIDTH_BITS = 6,
    HALF_WORD = 32,
};
#define MAX_MEAN (UINT64_C(1) << 56)

/* The lowest bits come first. */
struct bits {
    uint64_t held;
    unsigned count;
};

static unsigned width_of(uint64_t number)
{
    return 64 - (unsigned)__builtin_clzll(number | 1);
}

static uint64_t lowest(uint64_t number, unsigned width)
{
    return number & ((UINT64_C(1) << width) - 1);
}

/* `sum` is WINDOW times the mean. An outlier can no more than double it. */
static uint64_t next_sum(uint64_t sum, uint64_t number, bool first)
{
    number = MIN(number, MAX_MEAN);
    return first ? number * WINDOW : sum - sum / WINDOW + MIN(number, sum + WINDOW);
}

static void put_bits(struct buffer *out, struct bits *bits, uint64_t number, unsigned width)
{
    for (unsigned step; width; width -= step, number >>= step) {
        step = MIN(width, (unsigned)HALF_WORD);
        bits->held |= lowest(number, step) << bits->count;
        for (bits->count += step; bits->count >= 8; bits->count -= 8, bits->held >>= 8)
            buffer_putc(out, (char)bits->held);
    }
}

void rice_put(struct buffer *out, const uint64_t *numbers, size_t count)
{
    struct bits bits = {0};
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        const unsigned shift = width_of(sum / WINDOW) - 1;
        const unsigned ones = (unsigned)MIN(numbers[i] >> shift, (uint64_t)ESCAPE);

        put_bits(out, &bits, lowest(UINT64_MAX, ones), ones + (ones < ESCAPE));
        if (ones == ESCAPE)
            put_bits(out, &bits, width_of(numbers[i]) - 1, WIDTH_BITS);
        put_bits(out, &bits, numbers[i], ones == ESCAPE ? width_of(numbers[i]) : shift);
        sum = next_sum(sum, numbers[i], !i);
    }
    put_bits(out, &bits, 0, 7);
}

static uint64_t take_bits(struct wire *wire, struct bits *bits, unsigned width)
{
    uint64_t number = 0;

    for (unsigned done = 0, step; done < width; done += step) {
        step = MIN(width - done, (unsigned)HALF_WORD);
        for (; bits->count < step; bits->count += 8) {
            wire->overrun |= !wire_left(wire);
            bits->held |= wire->overrun ? 0 : (uint64_t)*wire->at++ << bits->count;
        }
        number |= lowest(bits->held, step) << done;
        bits->held >>= step;
        bits->count -= step;
    }
    return number;
}

void rice_take(struct wire *wire, uint64_t *numbers, size_t count)
{
    struct bits bits = {0};
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        const unsigned shift = width_of(sum / WINDOW) - 1;
        uint64_t ones = 0;

        while (ones < ESCAPE && take_bits(wire, &bits, 1))
            ones++;
        if (ones == ESCAPE)
            numbers[i] = take_bits(wire, &bits, (unsigned)take_bits(wire, &bits, WIDTH_BITS) + 1);
        else
            numbers[i] = ones << shift | take_bits(wire, &bits, shift);
        sum = next_sum(sum, numbers[i], !i);
    }
}
