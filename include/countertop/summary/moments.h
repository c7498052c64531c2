/* The mean and the spread of repeated measurements, and whether two sets of them differ. */
#pragma once

#include <stdint.h>

/* Zeroed, it holds no measurement. */
struct moments {
    uint64_t count;
    double mean;
    double squares; /* the sum of the squared distances from the mean */
};

void moments_merge(struct moments *moments, struct moments more);

/* Of one measurement, and of the mean. Both are NAN for fewer than two. */
double moments_deviation(struct moments moments);
double moments_error(struct moments moments);

/* How many standard errors from the mean hold this share of Student's distribution. */
double student_quantile(double confidence, uint64_t freedom);
