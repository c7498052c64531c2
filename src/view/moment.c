#include "countertop/view/moment.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "countertop/base/clock.h"
#include "countertop/base/number.h"
#include "countertop/view/readout.h"

struct span {
    time_t first, last;
};

static bool parse_offset(char *text, double *seconds)
{
    static const char letters[] = "smh";
    static const double sizes[] = {1, 60, 3600};
    char *last = text + strlen(text) - 1;
    const char *unit = strchr(letters, tolower((unsigned char)*last));

    if (unit)
        *last = '\0';
    if (!number_parse_real(text_trim(text), seconds))
        return false;
    *seconds *= unit ? sizes[unit - letters] : 1;
    return true;
}

static uint64_t offset_time(uint64_t from, double seconds, uint64_t first, uint64_t last)
{
    const double ns = seconds * (double)NS_PER_SECOND;

    from = MIN(MAX(from, first), last);
    if (ns < 0)
        return -ns >= (double)(from - first) ? first : from - (uint64_t)-ns;
    return ns >= (double)(last - from) ? last : from + (uint64_t)ns;
}

static bool parse_on_day(const char *text, const char *format, time_t day, int days_later,
                         time_t *out)
{
    struct tm local;

    if (!localtime_r(&day, &local))
        return false;
    local.tm_sec = 0;
    local.tm_mday += days_later;

    const char *rest = strptime(text, format, &local);
    local.tm_isdst = -1;
    *out = mktime(&local);
    return rest && !*rest;
}

/* A time of day is taken on the day of `now`, or else on a day next to it that has frames then. */
static bool parse_clock(const char *text, time_t now, struct span span, time_t *out)
{
    static const char *const formats[] = {
        "%H:%M:%S", "%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S",
    };
    static const int days[] = {0, 1, -1};

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const time_t slack = text_ends_with(formats[i], "%M") ? 59 : 0;

        if (!parse_on_day(text, formats[i], now, 0, out))
            continue;
        for (size_t day = 0; day < COUNT_OF(days); day++) {
            parse_on_day(text, formats[i], now, days[day], out);
            if (*out + slack >= span.first && *out <= span.last) {
                *out = MAX(*out, span.first);
                break;
            }
        }
        return true;
    }
    return false;
}

static bool refuse(const char *text, struct error *err)
{
    error_usage(err, "'%s' is not a time", text);
    return error_remedy(err, "write 14:02:11, 2026-03-01 14:02, -30s, +5m, start or end");
}

static bool refuse_outside(const char *text, uint64_t first_ns, uint64_t last_ns, struct error *err)
{
    error_usage(err, "there is no frame at %s", text);
    return error_remedy(err, "the frames run from %s to %s", readout_time(first_ns, "%F %T").text,
                        readout_time(last_ns, "%F %T").text);
}

bool moment_parse(const char *text, uint64_t first_ns, uint64_t now_ns, uint64_t last_ns,
                  uint64_t *out, struct error *err)
{
    const struct span span = {(time_t)(first_ns / NS_PER_SECOND),
                              (time_t)(last_ns / NS_PER_SECOND)};
    char copy[64];
    double seconds;
    uint64_t epoch;
    time_t when;

    text_copy(copy, sizeof copy, text);

    char *word = text_trim(copy);
    if (strlen(text) >= sizeof copy)
        return refuse(text, err);
    if (strcasecmp(word, "start") == 0 || strcasecmp(word, "end") == 0) {
        *out = strcasecmp(word, "start") == 0 ? first_ns : last_ns;
        return true;
    }
    if (*word == '+' || *word == '-') {
        const uint64_t from = now_ns ? now_ns : *word == '+' ? first_ns : last_ns;

        if (!parse_offset(word, &seconds))
            return refuse(text, err);
        *out = offset_time(from, seconds, first_ns, MAX(first_ns, last_ns));
        return true;
    }
    if (*word == '@' && number_parse_decimal(word + 1, &epoch))
        when = (time_t)MIN(epoch, INT64_MAX);
    else if (!parse_clock(word, now_ns ? (time_t)(now_ns / NS_PER_SECOND) : span.first, span,
                          &when))
        return refuse(text, err);
    if (when < span.first || when > span.last)
        return refuse_outside(word, first_ns, last_ns, err);
    *out = when == span.last ? last_ns : ((uint64_t)when + 1) * NS_PER_SECOND - 1;
    return true;
}
