#include "countertop/frame/count.h"

#include <math.h>

#include "countertop/base/macros.h"

const char *const quality_names[QUALITY_ESTIMATE + 1] = {
    [QUALITY_ABSENT] = "absent",
    [QUALITY_UNKNOWN] = "unknown",
    [QUALITY_EXACT] = "exact",
    [QUALITY_ESTIMATE] = "estimate",
};

bool reading_since(struct reading now, struct reading before, struct reading *change)
{
    *change = (struct reading){
        .value = now.value - before.value,
        .enabled_ns = now.enabled_ns - before.enabled_ns,
        .running_ns = now.running_ns - before.running_ns,
    };
    return now.value >= before.value && now.enabled_ns >= before.enabled_ns &&
           now.running_ns >= before.running_ns;
}

static uint64_t scale(struct reading change)
{
#ifdef __SIZEOF_INT128__
    const unsigned __int128 scaled =
        ((unsigned __int128)change.value * change.enabled_ns + change.running_ns / 2) /
        change.running_ns;
#else
    const long double scaled = (long double)change.value * change.enabled_ns / change.running_ns;
#endif
    return scaled >= UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}

void count_set(struct count *count, const struct reading *change)
{
    count->enabled_ns = change->enabled_ns;
    count->running_ns = MIN(change->running_ns, change->enabled_ns);
    count->delta = count->raw = change->value;
    if (change->running_ns >= change->enabled_ns) {
        count->quality = QUALITY_EXACT;
    } else if (change->running_ns) {
        count->delta = scale(*change);
        count->quality = QUALITY_ESTIMATE;
    } else {
        count->delta = count->raw = 0;
        count->quality = QUALITY_UNKNOWN;
    }
}

struct count count_scale(struct reading change)
{
    struct count count = {0};

    count_set(&count, &change);
    return count;
}

struct count count_exact(uint64_t value, uint64_t interval_ns)
{
    return count_scale((struct reading){value, interval_ns, interval_ns});
}

struct count count_unknown(uint64_t interval_ns)
{
    return (struct count){.enabled_ns = interval_ns, .quality = QUALITY_UNKNOWN};
}

/* Sums stop at the top, so that they never fall. */
static uint64_t add(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

/* With a part unknown, a sum of 0 would claim that nothing happened. */
static enum quality quality_of_sum(enum quality a, enum quality b, uint64_t sum)
{
    if (!sum && (a == QUALITY_UNKNOWN || b == QUALITY_UNKNOWN))
        return QUALITY_UNKNOWN;
    if (a == b || b == QUALITY_ABSENT)
        return a;
    return a == QUALITY_ABSENT ? b : QUALITY_ESTIMATE;
}

void count_add(struct count *sum, const struct count *part)
{
    sum->delta = add(sum->delta, part->delta);
    sum->raw = add(sum->raw, part->raw);
    sum->enabled_ns = add(sum->enabled_ns, part->enabled_ns);
    sum->running_ns = add(sum->running_ns, part->running_ns);
    sum->total = add(sum->total, part->total);
    sum->raw_total = add(sum->raw_total, part->raw_total);
    sum->quality = quality_of_sum(sum->quality, part->quality, sum->delta);
    sum->total_quality = quality_of_sum(sum->total_quality, part->total_quality, sum->total);
}

void count_mark_partial(struct count *count, uint64_t missed_ns)
{
    const struct count gap = count_unknown(missed_ns);

    count_add(count, &gap);
}

void count_mark_rough(struct count *count)
{
    if (count->quality == QUALITY_EXACT)
        count->quality = QUALITY_ESTIMATE;
}

void count_mark_gap(struct count *count)
{
    if (count->quality != QUALITY_ABSENT)
        count_mark_partial(count, 0);
}

void count_mark_total_partial(struct count *count)
{
    if (count->total_quality != QUALITY_ABSENT)
        count->total_quality = quality_of_sum(count->total_quality, QUALITY_UNKNOWN, count->total);
}

void count_post(struct count *count, struct balance *balance)
{
    const bool starts_anew = balance->just_reset && count->quality != QUALITY_ABSENT;

    count->total = balance->total = add(balance->total, count->delta);
    count->raw_total = balance->raw_total = add(balance->raw_total, count->raw);
    count->total_quality = balance->quality =
        starts_anew ? count->quality
                    : quality_of_sum(balance->quality, count->quality, balance->total);
    balance->just_reset &= !starts_anew;
}

void count_reset(struct count *count)
{
    count->total = count->raw_total = 0;
    if (quality_has_value(count->total_quality))
        count->total_quality = QUALITY_EXACT;
}

void balance_reset(struct balance *balance)
{
    struct count count = count_of(balance);

    count_reset(&count);
    *balance = (struct balance){.quality = count.total_quality, .just_reset = true};
}

struct balance balance_of(const struct count *count)
{
    return (struct balance){count->total, count->raw_total, count->total_quality, false};
}

struct count count_of(const struct balance *balance)
{
    return (struct count){
        .total = balance->total,
        .raw_total = balance->raw_total,
        .total_quality = balance->quality,
    };
}

double count_coverage(const struct count *count)
{
    if (count->quality == QUALITY_ABSENT)
        return NAN;
    if (!count->enabled_ns)
        return count->quality == QUALITY_UNKNOWN ? 0 : 1;
    return (double)count->running_ns / (double)count->enabled_ns;
}
