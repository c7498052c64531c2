#include "countertop/view/readout.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "countertop/base/clock.h"
#include "countertop/base/macros.h"
#include "countertop/base/number.h"

enum {
    PLAIN_WIDTH = 7, /* "~999999" */
    TIME_WIDTH = 8,  /* "~1.20min" */
};

/* How a column's numbers are written. Other units go in the heading. */
struct notation {
    const char *unit;
    const char *in_rates, *in_totals;
    double seconds; /* in one unit, if it is a time */
};

static const struct notation notations[] = {
    {"", "", "", 0},        {"%", "%", "%", 0},   {"Joules", "W", "J", 0}, {"ns", "", "", 1e-9},
    {"nsec", "", "", 1e-9}, {"us", "", "", 1e-6}, {"usec", "", "", 1e-6},  {"ms", "", "", 1e-3},
    {"msec", "", "", 1e-3}, {"s", "", "", 1},     {"seconds", "", "", 1},  {"W", "W", "W", 0},
};

struct readout readout_printf(enum style style, const char *format, ...)
{
    struct readout out = {.style = style};
    char text[2 * sizeof out.text];

    FORWARD_FORMAT(format, vsnprintf, text, sizeof text);
    text_copy(out.text, sizeof out.text, text);
    return out;
}

/* The parts are short and our own. */
static struct readout join(const char *mark, const char *number, const char *suffix)
{
    struct readout out = {.style = STYLE_PLAIN};

    strcpy(stpcpy(stpcpy(out.text, mark), number), suffix);
    return out;
}

static const char *unit_of(const struct schema *schema, struct column column, struct basis basis)
{
    if (column.kind == COLUMN_BUSY)
        return basis.totals ? "s" : "";
    if (column_is_share_of_time(schema, column, basis))
        return "%";
    return column.kind == COLUMN_EVENT ? schema->events[column.index].label.unit
                                       : schema->metrics[column.index].label.unit;
}

/* NULL for a unit that cells do not carry. */
static const struct notation *notation_of(const char *unit)
{
    return ARRAY_FIND(notation, notations, strcmp(unit, notation->unit) == 0);
}

static bool is_rate(const struct schema *schema, struct column column, struct basis basis)
{
    return column.kind == COLUMN_EVENT && !basis.totals &&
           !schema->events[column.index].label.level;
}

struct readout readout_seconds(const char *mark, double seconds)
{
    static const struct {
        double below, size;
        const char *name;
    } units[] = {
        {999.5e-9, 1e-9, "ns"}, {999.5e-6, 1e-6, "us"},    {999.5e-3, 1e-3, "ms"}, {999.5, 1, "s"},
        {6000, 60, "min"},      {999.5 * 3600, 3600, "h"}, {HUGE_VAL, 86400, "d"},
    };
    size_t i = 0;

    if (seconds == 0)
        return join(mark, "0", "");
    while (i + 1 < COUNT_OF(units) && fabs(seconds) >= units[i].below)
        i++;
    return join(mark, number_shorten(seconds / units[i].size).text, units[i].name);
}

struct readout readout_percent(const char *mark, double percent)
{
    if (percent > 0 && percent < 0.05)
        return join(mark, "<0.1", "");
    return join(mark, number_fixed(percent, percent > 0 && percent < 99.95).text, "");
}

static bool is_few_events(const struct schema *schema, struct column column, struct basis basis,
                          double rate)
{
    return is_rate(schema, column, basis) && !*unit_of(schema, column, basis) &&
           schema->events[column.index].label.scale == 1 && rate >= 0.01 && rate < 99.5;
}

/* An interval is a little more or less than the delay, and two events in a second are not 1.99. So
 * a rate has no digit that one event more or less would not change. */
static struct readout spell_few(const char *mark, double rate, uint64_t delay_ns)
{
    if (rate >= 9.95 || (delay_ns <= NS_PER_SECOND && rate >= 0.9))
        return join(mark, number_fixed(rate, 0).text, "");
    return readout_printf(STYLE_PLAIN, "%s%.2g", mark, rate);
}

struct readout readout_number(const struct schema *schema, struct column column, struct basis basis,
                              struct value value)
{
    const char *mark = value.quality == QUALITY_ESTIMATE ? "~" : "";
    const struct notation *notation = notation_of(unit_of(schema, column, basis));
    const bool is_count = column.kind == COLUMN_EVENT && basis.totals && value.number < 1e6 &&
                          value.number == floor(value.number);

    if (notation && notation->seconds > 0)
        return readout_seconds(mark, value.number * notation->seconds);
    if (column.kind == COLUMN_BUSY)
        return readout_percent(mark, value.number);
    if (column_is_share_of_time(schema, column, basis))
        return join("", readout_percent(mark, value.number * PERCENT_OF_A_SECOND).text, "%");

    const char *suffix = !notation                        ? ""
                         : is_rate(schema, column, basis) ? notation->in_rates
                                                          : notation->in_totals;
    if (is_few_events(schema, column, basis, value.number))
        return spell_few(mark, value.number, schema->delay_ns);
    if (is_count && !*suffix)
        return join(mark, number_fixed(value.number, 0).text, "");
    return join(mark, number_shorten(value.number).text, suffix);
}

struct readout readout_state(enum event_state state)
{
    static const struct readout states[EVENT_STATE_COUNT] = {
        [EVENT_ENABLED] = {"on", STYLE_OK},
        [EVENT_DISABLED] = {"off", STYLE_FAINT},
        [EVENT_UNSUPPORTED] = {"n/a", STYLE_FAINT},
        [EVENT_DENIED] = {"denied", STYLE_ERROR},
        [EVENT_UNAUTHORIZED] = {"unauth", STYLE_ERROR},
    };

    return states[state];
}

static enum event_state state_of(const struct schema *schema, struct column column)
{
    return column.kind == COLUMN_EVENT ? schema->events[column.index].state : EVENT_ENABLED;
}

/* A disabled event keeps its totals. Its last rate is from before it was disabled. */
static bool has_number(const struct schema *schema, struct column column, struct basis basis,
                       struct value value)
{
    return quality_has_value(value.quality) && !value.no_activity &&
           (basis.totals || state_of(schema, column) == EVENT_ENABLED);
}

struct readout readout_cell(const struct schema *schema, struct column column, struct basis basis,
                            struct value value)
{
    const enum event_state state = state_of(schema, column);

    if (has_number(schema, column, basis, value)) {
        struct readout out = readout_number(schema, column, basis, value);

        out.style = state == EVENT_ENABLED ? STYLE_PLAIN : STYLE_FAINT;
        return out;
    }
    if (state != EVENT_ENABLED)
        return readout_state(state);
    if (value.no_activity)
        return (struct readout){"none", STYLE_FAINT};
    return value.quality == QUALITY_UNKNOWN ? (struct readout){"?", STYLE_WARNING}
                                            : (struct readout){"-", STYLE_FAINT};
}

int readout_cell_width(const struct schema *schema, struct column column, struct basis basis)
{
    const struct notation *notation = notation_of(unit_of(schema, column, basis));

    return notation && notation->seconds > 0 ? TIME_WIDTH : PLAIN_WIDTH;
}

struct readout readout_with_unit(const struct schema *schema, struct column column,
                                 struct basis basis, struct value value)
{
    const char *unit = unit_of(schema, column, basis);
    const struct notation *notation = notation_of(unit);
    const bool per_second = is_rate(schema, column, basis) && !(notation && *notation->in_rates);

    return readout_printf(STYLE_PLAIN, "%s%s%s%s",
                          readout_number(schema, column, basis, value).text, notation ? "" : " ",
                          notation ? "" : unit,
                          column.kind == COLUMN_BUSY && !basis.totals ? "%"
                          : per_second                                ? "/s"
                                                                      : "");
}

struct readout readout_quantity(const struct schema *schema, struct column column,
                                struct basis basis, struct value value)
{
    return has_number(schema, column, basis, value)
               ? readout_with_unit(schema, column, basis, value)
               : readout_cell(schema, column, basis, value);
}

struct readout readout_change(speller *spell, const struct schema *schema, struct column column,
                              struct basis basis, struct value change)
{
    const double number = change.number;

    change.number = fabs(number);

    const struct readout size = spell(schema, column, basis, change);
    const bool estimate = *size.text == '~';
    if (!has_number(schema, column, basis, change) || number == 0)
        return size;
    return readout_printf(number > 0 ? STYLE_WARM : STYLE_COOL, "%s%c%s", estimate ? "~" : "",
                          number > 0 ? '+' : '-', size.text + estimate);
}

struct readout readout_total(const struct frame *frame, const struct row *row, struct column column,
                             bool raw)
{
    const struct schema *schema = frame->schema;
    const struct basis basis = {.totals = true, .raw = raw};
    const struct value value = column_value(frame, row, column, basis);

    if (column.kind != COLUMN_EVENT || !quality_has_value(value.quality) ||
        *unit_of(schema, column, basis) || schema->events[column.index].label.scale != 1)
        return readout_quantity(schema, column, basis, value);

    const struct count *count = row_count(schema, row, column.index);
    return readout_printf(STYLE_PLAIN, "%s%" PRIu64, value.quality == QUALITY_ESTIMATE ? "~" : "",
                          raw ? count->raw_total : count->total);
}

const char *readout_title(const struct schema *schema, struct column column, struct basis basis)
{
    return column.kind == COLUMN_BUSY && basis.totals ? "TIME" : column_title(schema, column);
}

const char *readout_caveat(const struct schema *schema, struct column column)
{
    if (column.kind == COLUMN_EVENT)
        return schema->events[column.index].user_only ? ":u" : "";
    return column.kind == COLUMN_METRIC && schema->metrics[column.index].label.model ? "*" : "";
}

struct readout readout_marks(const struct schema *schema, struct column column, struct basis basis)
{
    const char *unit = unit_of(schema, column, basis);
    const char *mark = readout_caveat(schema, column);

    if (notation_of(unit) || strcmp(unit, column_title(schema, column)) == 0)
        return readout_printf(STYLE_PLAIN, "%s", mark);
    return readout_printf(STYLE_PLAIN, "%s %s%s", mark, unit,
                          is_rate(schema, column, basis) ? "/s" : "");
}

struct readout readout_coverage(double share)
{
    if (isnan(share))
        return (struct readout){"-", STYLE_FAINT};
    if (share >= 1)
        return (struct readout){"100%", STYLE_OK};
    if (share > 0 && share < 0.005)
        return (struct readout){"<1%", STYLE_WARNING};
    return readout_printf(STYLE_WARNING, "%.0f%%", MIN(100 * share, 99));
}

struct readout readout_duration(uint64_t ns)
{
    const uint64_t ms = ns / NS_PER_MS + (ns % NS_PER_MS >= NS_PER_MS / 2);
    const uint64_t seconds = (ms + 500) / 1000;

    if (ns && !ms)
        return (struct readout){"<1ms", STYLE_PLAIN};
    if (ms < 1000)
        return readout_printf(STYLE_PLAIN, "%" PRIu64 "ms", ms);
    if (seconds < 60)
        return readout_printf(STYLE_PLAIN, "%.3gs", (double)ms / 1000);
    if (seconds < 3600)
        return readout_printf(STYLE_PLAIN, "%" PRIu64 "m%02" PRIu64 "s", seconds / 60,
                              seconds % 60);
    return readout_printf(STYLE_PLAIN, "%" PRIu64 "h%02" PRIu64 "m", seconds / 3600,
                          seconds / 60 % 60);
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"
struct readout readout_time(uint64_t time_ns, const char *format)
{
    const time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
    struct readout out = {"?", STYLE_PLAIN};
    struct tm local;

    if (localtime_r(&seconds, &local))
        strftime(out.text, sizeof out.text, format, &local);
    return out;
}
