/* One event on one row, and the arithmetic that keeps it true. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum __attribute__((packed)) quality {
    QUALITY_ABSENT,   /* not asked of this row: disabled, offline, not split by thread */
    QUALITY_UNKNOWN,  /* should have been counted and was not: shown as ? */
    QUALITY_EXACT,    /* counted throughout */
    QUALITY_ESTIMATE, /* scaled for multiplexing, or with a part missing: shown with ~ */
};
extern const char *const quality_names[QUALITY_ESTIMATE + 1];

static inline bool quality_has_value(enum quality quality)
{
    return quality >= QUALITY_EXACT;
}

/* A number for people to see. */
struct value {
    double number;
    enum quality quality;
    bool no_activity; /* a metric has no value because all that it divides by was counted as 0 */
};

/* What the kernel says of a counter, or the difference of two such readings. */
struct reading {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* A zeroed count is absent. A number whose quality has no value is 0 and must not be shown. */
struct count {
    uint64_t delta; /* this interval, scaled */
    uint64_t raw;   /* this interval, as counted */
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t total; /* the deltas since the last reset */
    uint64_t raw_total;
    enum quality quality; /* of delta and raw */
    enum quality total_quality;
};

/* A count's totals between two intervals. A zeroed balance has none. */
struct balance {
    uint64_t total;
    uint64_t raw_total;
    enum quality quality;
    bool just_reset; /* nothing has been added to the total of 0 */
};

/* False if the counter or one of its times went backwards. */
bool reading_since(struct reading now, struct reading before, struct reading *change);

/* Sets the interval in place, and leaves the totals. */
void count_set(struct count *count, const struct reading *change);

/* One interval's count, without totals. */
struct count count_scale(struct reading change);
struct count count_exact(uint64_t value, uint64_t interval_ns);
struct count count_unknown(uint64_t interval_ns);

/* Marks a count that lacks a part of the interval. It is not scaled up: that would be a guess. */
void count_mark_partial(struct count *count, uint64_t missed_ns);
/* The same for a gap of unknown length, but an absent count stays absent. */
void count_mark_gap(struct count *count);
/* Marks a count that covers the interval, but comes from samples. */
void count_mark_rough(struct count *count);
/* Marks a total that lacks a part of the time since the last reset. */
void count_mark_total_partial(struct count *count);

/* Adds another row's count, totals included. A sum with an unknown part is an estimate, or unknown
 * if it would read 0. */
void count_add(struct count *sum, const struct count *part);

/* Adds the interval to the balance, and gives the count the new totals. */
void count_post(struct count *count, struct balance *balance);
void count_reset(struct count *count);

void balance_reset(struct balance *balance);
struct balance balance_of(const struct count *count);
/* With totals alone. */
struct count count_of(const struct balance *balance);

/* The share of this interval that was counted, 0 to 1; NAN if the counter was not enabled. */
double count_coverage(const struct count *count);
