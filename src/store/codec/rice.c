#include "store/codec/rice.h"

#include <string.h>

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

/* What the numbers so far lead one to expect. */
struct scale {
    uint64_t sum; /* WINDOW times their mean */
    bool begun;
};

static unsigned width_of(uint64_t number)
{
    return 64 - (unsigned)__builtin_clzll(number | 1);
}

static uint64_t lowest(uint64_t number, unsigned width)
{
    return number & ((UINT64_C(1) << width) - 1);
}

static unsigned shift_of(const struct scale *scale)
{
    return width_of(scale->sum / WINDOW) - 1;
}

/* An outlier can no more than double the mean. */
static void adapt(struct scale *scale, uint64_t number)
{
    const uint64_t sum = scale->sum;

    number = MIN(number, MAX_MEAN);
    scale->sum = scale->begun ? sum - sum / WINDOW + MIN(number, sum + WINDOW) : number * WINDOW;
    scale->begun = true;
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

static void put_number(struct buffer *out, struct bits *bits, struct scale *scale, uint64_t number)
{
    const unsigned shift = shift_of(scale);
    const unsigned ones = (unsigned)MIN(number >> shift, (uint64_t)ESCAPE);

    put_bits(out, bits, lowest(UINT64_MAX, ones), ones + (ones < ESCAPE));
    if (ones == ESCAPE)
        put_bits(out, bits, width_of(number) - 1, WIDTH_BITS);
    put_bits(out, bits, number, ones == ESCAPE ? width_of(number) : shift);
    adapt(scale, number);
}

void rice_put(struct buffer *out, const uint64_t *numbers, size_t count)
{
    struct bits bits = {0};
    struct scale scale = {0};

    for (size_t i = 0; i < count; i++)
        put_number(out, &bits, &scale, numbers[i]);
    put_bits(out, &bits, 0, 7);
}

uint64_t rice_bits(const uint64_t *numbers, size_t count)
{
    struct scale scale = {0};
    uint64_t bits = 0;

    for (size_t i = 0; i < count; i++) {
        const unsigned shift = shift_of(&scale);
        const uint64_t ones = numbers[i] >> shift;

        bits += ones < ESCAPE ? ones + 1 + shift : ESCAPE + WIDTH_BITS + width_of(numbers[i]);
        adapt(&scale, numbers[i]);
    }
    return bits;
}

void rice_put_sparse(struct buffer *out, const uint64_t *numbers, size_t count)
{
    struct bits bits = {0};
    struct scale of_gaps = {0}, of_numbers = {0};
    size_t gap_start = 0;

    for (size_t i = 0; i < count; i++) {
        if (!numbers[i])
            continue;
        put_number(out, &bits, &of_gaps, i - gap_start);
        put_number(out, &bits, &of_numbers, numbers[i] - 1);
        gap_start = i + 1;
    }
    put_number(out, &bits, &of_gaps, count - gap_start);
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

static uint64_t take_number(struct wire *wire, struct bits *bits, struct scale *scale)
{
    const unsigned shift = shift_of(scale);
    uint64_t ones = 0, number;

    while (ones < ESCAPE && take_bits(wire, bits, 1))
        ones++;
    if (ones == ESCAPE)
        number = take_bits(wire, bits, (unsigned)take_bits(wire, bits, WIDTH_BITS) + 1);
    else
        number = ones << shift | take_bits(wire, bits, shift);
    adapt(scale, number);
    return number;
}

void rice_take(struct wire *wire, uint64_t *numbers, size_t count)
{
    struct bits bits = {0};
    struct scale scale = {0};

    for (size_t i = 0; i < count; i++)
        numbers[i] = take_number(wire, &bits, &scale);
}

void rice_take_sparse(struct wire *wire, uint64_t *numbers, size_t count)
{
    struct bits bits = {0};
    struct scale of_gaps = {0}, of_numbers = {0};
    size_t at = 0;
    uint64_t gap;

    memset(numbers, 0, count * sizeof *numbers);
    while ((gap = take_number(wire, &bits, &of_gaps)) < count - at) {
        at += (size_t)gap;
        numbers[at++] = take_number(wire, &bits, &of_numbers) + 1;
    }
    wire->overrun |= gap > count - at;
}
