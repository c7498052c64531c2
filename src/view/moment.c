#include "countertop/view/moment.h"

#include <string.h>
#include <strings.h>
#include <time.h>

#include "countertop/base/clock.h"
#include "countertop/base/number.h"
#include "countertop/view/readout.h"

enum edge {
    EDGE_AT,
    EDGE_FROM,
    EDGE_TO,
};

struct span {
    time_t first, last;
};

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

static time_t distance(time_t when, struct span span)
{
    return when < span.first ? span.first - when : MAX(when - span.last, 0);
}

/* A time of day is taken on the day of `now`, or on a day next to it if frames are nearer then. */
static bool parse_clock(const char *text, time_t now, struct span span, time_t *out)
{
    static const char *const formats[] = {
        "%H:%M:%S", "%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S",
    };
    static const int days[] = {1, -1};

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const time_t slack = text_ends_with(formats[i], "%M") ? 59 : 0;
        const struct span begun = {span.first - slack, span.last};

        if (!parse_on_day(text, formats[i], now, 0, out))
            continue;
        for (size_t day = 0; day < COUNT_OF(days); day++) {
            time_t other = *out;

            parse_on_day(text, formats[i], now, days[day], &other);
            if (distance(other, begun) < distance(*out, begun))
                *out = other;
        }
        if (!distance(*out, begun))
            *out = MAX(*out, span.first);
        return true;
    }
    return false;
}

static bool refuse(const char *text, struct error *err)
{
    error_usage(err, "'%s' is not a time", text);
    return error_remedy(err, "write 14:02:11, 2026-03-01 14:02, -30s, +5m, start or end");
}

static bool refuse_outside(const char *text, const struct eras *eras, struct error *err)
{
    AUTO(buffer_free) struct buffer spans = {0};

    for (size_t i = 0; i < eras->list.count && spans.length < sizeof err->remedy; i++)
        buffer_printf(&spans, "%sfrom %s to %s", i ? ", then " : "",
                      readout_time(eras->list.items[i].first_ns, "%F %T").text,
                      readout_time(eras->list.items[i].last_ns, "%F %T").text);
    error_usage(err, "there is no frame at %s", text);
    return error_remedy(err, "the frames run %s", buffer_text(&spans));
}

static time_t seconds_of(uint64_t time_ns)
{
    return (time_t)(time_ns / NS_PER_SECOND);
}

/* The era of now comes first, then those after it. */
static const struct era *nth_era(struct moment_context context, size_t n)
{
    const struct era *first = context.eras->list.items;
    const size_t count = context.eras->list.count;

    if (context.now_ns)
        return &first[((size_t)(eras_find(context.eras, context.now_ns) - first) + n) % count];
    return &first[context.latest ? count - 1 - n : n];
}

/* The part of an era in which to look: the end of a range is not before its start. */
static struct span span_of(const struct era *era, struct moment_context context, enum edge edge)
{
    const uint64_t now_ns = context.now_ns - MIN(context.now_ns, era->shift_ns);

    return (struct span){seconds_of(edge == EDGE_TO ? MAX(era->first_ns, now_ns) : era->first_ns),
                         seconds_of(era->last_ns)};
}

static bool parse_in_era(const char *word, const struct era *era, struct moment_context context,
                         struct span span, time_t *out)
{
    const bool has_now = context.now_ns && era == eras_find(context.eras, context.now_ns);
    const time_t today = has_now          ? seconds_of(eras_wall_time(context.eras, context.now_ns))
                         : context.latest ? span.last
                                          : span.first;
    uint64_t epoch;

    if (*word != '@' || !number_parse_decimal(word + 1, &epoch))
        return parse_clock(word, today, span, out);
    *out = (time_t)MIN(epoch, INT64_MAX / 2);
    return true;
}

static uint64_t moment_in_era(const struct era *era, time_t when, enum edge edge)
{
    const uint64_t start_ns = (uint64_t)MAX(when, 0) * NS_PER_SECOND;

    if (edge == EDGE_FROM)
        return era->shift_ns + MAX(start_ns, era->first_ns);
    return era->shift_ns +
           (when >= seconds_of(era->last_ns) ? era->last_ns : start_ns + NS_PER_SECOND - 1);
}

static bool parse_wall_time(const char *word, struct moment_context context, enum edge edge,
                            uint64_t *out, struct error *err)
{
    time_t nearest = -1;

    for (size_t n = 0; nearest && n < context.eras->list.count; n++) {
        const struct era *era = nth_era(context, n);
        const struct span span = span_of(era, context, edge);
        time_t when;

        if (!parse_in_era(word, era, context, span, &when))
            return refuse(word, err);
        if (span.first > span.last || (when < span.first && edge != EDGE_FROM) ||
            (when > span.last && edge != EDGE_TO))
            continue;

        const uint64_t moment_ns = moment_in_era(era, when, edge);
        const time_t miss =
            distance(when, span) + eras_in_gap(context.eras, moment_in_era(era, when, EDGE_AT));
        if (nearest < 0 || miss < nearest) {
            nearest = miss;
            *out = moment_ns;
        }
    }
    if (nearest >= 0)
        return true;
    if (edge != EDGE_TO || !context.now_ns)
        return refuse_outside(word, context.eras, err);
    return error_usage(err, "%s is before the start of the range", word);
}

static bool parse_edge(const char *text, struct moment_context context, enum edge edge,
                       uint64_t *out, struct error *err)
{
    const struct range range = eras_range(context.eras);
    char copy[64];
    double seconds;

    text_copy(copy, sizeof copy, text);

    char *word = text_trim(copy);
    if (strlen(text) >= sizeof copy)
        return refuse(text, err);
    if (strcasecmp(word, "start") == 0 || strcasecmp(word, "end") == 0) {
        *out = strcasecmp(word, "start") == 0 ? range.first_ns : range.last_ns;
        return true;
    }
    if (*word != '+' && *word != '-')
        return parse_wall_time(word, context, edge, out, err);

    const bool from_now = context.now_ns && (edge != EDGE_TO || *word == '+');
    const uint64_t from = from_now ? context.now_ns : *word == '+' ? range.first_ns : range.last_ns;
    if (!number_parse_seconds(word, &seconds))
        return refuse(text, err);
    *out = offset_time(from, seconds, range.first_ns, range.last_ns);
    return true;
}

bool moment_parse(const char *text, struct moment_context context, uint64_t *out, struct error *err)
{
    return parse_edge(text, context, EDGE_AT, out, err);
}

bool moment_parse_range(const char *from, const char *to, struct moment_context context,
                        struct range *out, struct error *err)
{
    *out = (struct range){0, UINT64_MAX};
    if (from && !parse_edge(from, context, EDGE_FROM, &out->first_ns, err))
        return error_context(err, "--from");
    context.now_ns = out->first_ns;
    if (to && !parse_edge(to, context, EDGE_TO, &out->last_ns, err))
        return error_context(err, "--to");
    return out->first_ns <= out->last_ns ||
           error_usage(err, "--to: %s is before the start of the range", to);
}
