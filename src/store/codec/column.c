#include "store/codec/column.h"

#include <stdlib.h>

#include "store/codec/rice.h"

enum {
    TRIED_CELLS = 128, /* to choose a guess by */
    MIN_RICE_CELLS = 24,
    SPLIT_BITS = 64, /* what a second column costs */
};

/* A column starts with its coding times CODING_STEP, plus its choice of guess. */
enum coding {
    CODING_BYTES,
    CODING_RICE,
    CODING_SPARSE,
    CODING_SPLIT, /* into two columns; in place of a guess it has a `split` */
};
enum {
    CODING_STEP = MAX_GUESSES + 1
};

/* A thread's last share says little once its others are known. So such rows can have a column of
 * their own, which holds one of these. */
enum split {
    SPLIT_SUMS,  /* of all the shares */
    SPLIT_STEPS, /* from the share before */
    SPLIT_COUNT,
};

/* What is taken off the value of a row that closes a group. It needs only the values above. */
static uint64_t split_base(const struct table *table, const uint64_t *values, size_t row,
                           enum split split)
{
    uint64_t others = 0;

    if (split == SPLIT_STEPS)
        return values[row - 1];
    for (size_t above = row; above && table->cells[above - 1].id == table->cells[row].id; above--)
        others += values[above - 1];
    return -others;
}

/* ---- Writing */

/* A column with its best guess. */
struct draft {
    const struct table *table;
    const uint64_t *values;
    struct guesser guesser;
    size_t choice;
    uint64_t bits; /* roughly */
};

/* In the Rice code, or with a byte for the place of each miss, whichever is less. */
static uint64_t try_guess(struct draft *draft, size_t choice)
{
    const struct table *table = draft->table;
    const size_t stride = table->count / TRIED_CELLS | 1;
    struct guesser *guesser = &draft->guesser;
    uint64_t misses[2 * TRIED_CELLS];
    uint64_t bits = 0;
    size_t tried = 0;

    guesser_choose(guesser, choice);
    for (size_t i = 0; i < table->count; i += stride) {
        guesser->clues.above = i ? draft->values[i - 1] : 0;

        const uint64_t miss = zigzag(draft->values[i] - guesser_guess(guesser, &table->cells[i]));
        bits += miss ? 8 + 64 - (unsigned)__builtin_clzll(miss) : 0;
        misses[tried++] = miss;
        guesser_pass(guesser, draft->values[i]);
    }
    if (bits && tried >= MIN_RICE_CELLS)
        bits = MIN(bits, rice_bits(misses, tried));
    return bits * table->count / MAX(tried, 1);
}

static bool make_draft(struct run *run, const struct table *table, const struct field *field,
                       const uint64_t *values, struct draft *out)
{
    const size_t choices = field_guess_count(field);

    *out = (struct draft){table, values, .bits = UINT64_MAX};
    if (!guesser_begin(run, table, field, &out->guesser))
        return false;
    for (size_t choice = 0; choices > 1 && choice < choices && out->bits; choice++) {
        const uint64_t bits = try_guess(out, choice);

        if (bits < out->bits) {
            out->bits = bits;
            out->choice = choice;
        }
    }
    return true;
}

/* What repeats itself is left in whole bytes, for zstd to find. */
static enum coding best_coding(const uint64_t *misses, size_t count)
{
    size_t novel = 0, nonzero = 0;

    if (count < MIN_RICE_CELLS)
        return CODING_BYTES;
    for (size_t i = 2; i < count; i++) {
        novel += misses[i] != misses[i - 1] && misses[i] != misses[i - 2];
        nonzero += misses[i] != 0;
    }
    if (nonzero <= count / 4)
        return CODING_SPARSE;
    return novel > count / 3 ? CODING_RICE : CODING_BYTES;
}

/* All after the first `needed` are 0. */
static void put_misses(struct buffer *out, size_t choice, const uint64_t *misses, size_t needed,
                       size_t count)
{
    const enum coding coding = best_coding(misses, needed);

    wire_put(out, (uint64_t)coding * CODING_STEP + choice);
    if (coding == CODING_RICE)
        rice_put(out, misses, count);
    else if (coding == CODING_SPARSE)
        rice_put_sparse(out, misses, count);
    else
        for (size_t i = 0; i < needed; i++)
            wire_put(out, misses[i]);
}

static bool put_draft(struct draft *draft, struct buffer *out)
{
    const struct table *table = draft->table;
    uint64_t *misses = malloc(table->count * sizeof *misses);
    uint64_t any = 0;
    size_t needed = 0;

    if (!misses)
        return false;
    guesser_choose(&draft->guesser, draft->choice);
    for (size_t i = 0; i < table->count; i++) {
        misses[i] = zigzag(draft->values[i] - guesser_guess(&draft->guesser, &table->cells[i]));
        guesser_learn(&draft->guesser, &table->cells[i], draft->values[i]);
        needed = misses[i] ? i + 1 : needed;
        any |= draft->values[i];
    }
    if (any)
        put_misses(out, draft->choice, misses, needed, table->count);
    free(misses);
    return !out->failed;
}

static size_t count_groups(const struct table *table)
{
    size_t groups = 0;

    for (size_t row = 0; row < table->count; row++)
        groups += table_closes_group(table, row);
    return groups;
}

/* Writes it as two columns if they take less room, else as one. */
static bool put_shared_out(struct run *run, const struct field *field, struct draft *whole,
                           struct buffer *out)
{
    const struct table *table = whole->table;
    struct table halves[2];
    struct draft firsts, lasts[SPLIT_COUNT];

    if (!run_split_table(run, table, field, halves))
        return false;

    uint64_t *const values = ARENA_NEW(&run->scratch, uint64_t, table->count * SPLIT_COUNT);
    if (!values)
        return false;

    uint64_t *const sums = values + halves[0].count, *const steps = sums + halves[1].count;
    for (size_t row = 0, first = 0, last = 0; row < table->count; row++) {
        const uint64_t value = whole->values[row];

        if (table_closes_group(table, row)) {
            sums[last] = value - split_base(table, whole->values, row, SPLIT_SUMS);
            steps[last++] = value - split_base(table, whole->values, row, SPLIT_STEPS);
        } else {
            values[first++] = value;
        }
    }
    if (!make_draft(run, &halves[0], field, values, &firsts) ||
        !make_draft(run, &halves[1], field, sums, &lasts[SPLIT_SUMS]))
        return false;

    /* A step may be negative, which no rate can follow, so steps take the first guess. */
    lasts[SPLIT_STEPS] = (struct draft){&halves[1], steps, .guesser = lasts[SPLIT_SUMS].guesser};
    lasts[SPLIT_STEPS].bits = try_guess(&lasts[SPLIT_STEPS], 0);

    const enum split split =
        lasts[SPLIT_STEPS].bits < lasts[SPLIT_SUMS].bits ? SPLIT_STEPS : SPLIT_SUMS;
    if (firsts.bits + lasts[split].bits + SPLIT_BITS >= whole->bits)
        return put_draft(whole, out);
    wire_put(out, CODING_SPLIT * CODING_STEP + split);

    const size_t start = out->length;
    const bool ok = put_draft(&firsts, out);
    wire_close_part(out, start);
    return ok && put_draft(&lasts[split], out);
}

bool column_put(struct run *run, const struct table *table, const struct field *field,
                const uint64_t *values, struct buffer *out)
{
    struct draft whole;

    return make_draft(run, table, field, values, &whole) &&
           (field->shared_out && whole.bits > SPLIT_BITS && count_groups(table) >= MIN_RICE_CELLS
                ? put_shared_out(run, field, &whole, out)
                : put_draft(&whole, out));
}

/* ---- Reading */

static bool take_plain(struct run *run, const struct table *table, const struct field *field,
                       struct wire *bytes, uint64_t *values)
{
    const bool all_zero = !wire_left(bytes);
    const uint64_t how = all_zero ? 0 : wire_take(bytes);
    const uint64_t coding = how / CODING_STEP, choice = how % CODING_STEP;
    struct guesser guesser;

    bytes->overrun |= coding >= CODING_SPLIT || choice >= field_guess_count(field);
    if (bytes->overrun)
        return true;
    if (!guesser_begin(run, table, field, &guesser))
        return false;
    guesser_choose(&guesser, (size_t)choice);
    if (coding == CODING_RICE)
        rice_take(bytes, values, table->count);
    else if (coding == CODING_SPARSE)
        rice_take_sparse(bytes, values, table->count);
    for (size_t i = 0; i < table->count; i++) {
        const uint64_t miss = coding != CODING_BYTES ? values[i]
                              : wire_left(bytes)     ? wire_take(bytes)
                                                     : 0;

        values[i] = all_zero ? 0 : guesser_guess(&guesser, &table->cells[i]) + unzigzag(miss);
        guesser_learn(&guesser, &table->cells[i], values[i]);
    }
    return true;
}

static bool take_split(struct run *run, const struct table *table, const struct field *field,
                       enum split split, struct wire *bytes, uint64_t *values)
{
    struct wire part = wire_take_part(bytes);
    struct table halves[2];
    uint64_t *firsts = ARENA_NEW(&run->scratch, uint64_t, table->count);

    if (!firsts || !run_split_table(run, table, field, halves))
        return false;

    uint64_t *lasts = firsts + halves[0].count;
    if (!take_plain(run, &halves[0], field, &part, firsts) ||
        !take_plain(run, &halves[1], field, bytes, lasts))
        return false;
    bytes->overrun |= part.overrun || wire_left(&part);
    for (size_t row = 0; row < table->count; row++)
        values[row] = table_closes_group(table, row)
                          ? *lasts++ + split_base(table, values, row, split)
                          : *firsts++;
    return true;
}

bool column_take(struct run *run, const struct table *table, const struct field *field,
                 struct wire *bytes, uint64_t *values)
{
    struct wire rest = *bytes;
    const uint64_t split = wire_take(&rest) - CODING_SPLIT * CODING_STEP;

    if (!field->shared_out || split >= SPLIT_COUNT)
        return take_plain(run, table, field, bytes, values);
    *bytes = rest;
    return take_split(run, table, field, (enum split)split, bytes, values);
}
