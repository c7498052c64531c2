#include "countertop/summary/moments.h"

#include <math.h>

#include "countertop/base/macros.h"

enum {
    MAX_FREEDOM = 1000, /* more changes nothing that is printed */
    BISECTIONS = 50,
};

void moments_merge(struct moments *moments, struct moments more)
{
    if (!more.count)
        return;

    const double before = (double)moments->count;
    const double share = (double)more.count / (before + (double)more.count);
    const double step = more.mean - moments->mean;

    moments->count += more.count;
    moments->mean += step * share;
    moments->squares += more.squares + step * step * before * share;
}

double moments_deviation(struct moments moments)
{
    return moments.count > 1 ? sqrt(moments.squares / (double)(moments.count - 1)) : NAN;
}

double moments_error(struct moments moments)
{
    return moments_deviation(moments) / sqrt((double)moments.count);
}

/* The share within t = sqrt(freedom) * tan(angle) is a finite series in the angle's cosine. */
static double share_within(double angle, uint64_t freedom)
{
    const double cosine = cos(angle);
    const uint64_t odd = freedom % 2;
    double term = odd ? cosine : 1;
    double sum = 0;

    for (uint64_t power = odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_quantile(double confidence, uint64_t freedom)
{
    double low = 0;
    double high = M_PI_2;

    freedom = MIN(MAX(freedom, 1), MAX_FREEDOM);
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;

        *(share_within(middle, freedom) < confidence ? &low : &high) = middle;
    }
    return sqrt((double)freedom) * tan(low);
}
