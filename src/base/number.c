#include "countertop/base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static unsigned digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return (unsigned)(digit - '0');
    if (digit >= 'a' && digit <= 'f')
        return (unsigned)(digit - 'a') + 10;
    if (digit >= 'A' && digit <= 'F')
        return (unsigned)(digit - 'A') + 10;
    return 16;
}

static bool scan_in_base(const char **cursor, unsigned base, uint64_t *out)
{
    const char *at = *cursor;
    uint64_t value = 0;

    for (; digit_value(*at) < base; at++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(*at), &value))
            return false;
    if (at == *cursor)
        return false;
    *cursor = at;
    *out = value;
    return true;
}

bool number_scan(const char **cursor, uint64_t *out)
{
    return scan_in_base(cursor, 10, out);
}

bool number_parse_decimal(const char *text, uint64_t *out)
{
    return number_scan(&text, out) && !*text;
}

bool number_parse(const char *text, uint64_t *out)
{
    if (text[0] != '0' || (text[1] != 'x' && text[1] != 'X'))
        return number_parse_decimal(text, out);
    text += 2;
    return scan_in_base(&text, 16, out) && !*text;
}

bool number_parse_real(const char *text, double *out)
{
    char *end;

    if (!*text || text[strspn(text, "0123456789+-.eE")])
        return false;
    *out = strtod(text, &end);
    return !*end && isfinite(*out);
}

struct short_number number_fixed(double value, int decimals)
{
    static const int scales[] = {1, 10, 100, 1000};
    struct short_number out = {0};

    if (signbit(value) || !(value < 1e10)) {
        snprintf(out.text, sizeof out.text, fabs(value) < 1e10 ? "%.*f" : "%.*e", decimals, value);
        return out;
    }

    /* The product is exact in a long double, so that a half is rounded as printf would. */
    uint64_t rest = (uint64_t)llrintl((long double)value * scales[decimals]);
    char *const end = out.text + sizeof out.text - 1;
    char *at = end;

    for (int place = -decimals; rest || place <= 0; place++, rest /= 10) {
        if (place == 0 && decimals)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    memmove(out.text, at, (size_t)(end - at) + 1);
    return out;
}

struct short_number number_shorten(double value)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T", "P", "E"};
    const size_t last_suffix = sizeof suffixes / sizeof *suffixes - 1;
    const char *sign = value < 0 ? "-" : "";
    struct short_number out;
    double size = fabs(value);
    size_t suffix = 0;

    for (; size >= 999.5 && suffix < last_suffix; suffix++)
        size /= 1000;

    const bool whole = size >= 99.95 || (!suffix && size == floor(size));
    const int decimals = whole ? 0 : size < 9.995 ? 2 : 1;
    if (!isfinite(value))
        strcpy(out.text, "?");
    else if (size >= 999.5)
        snprintf(out.text, sizeof out.text, "%.0e", value);
    else if (size > 0 && size < 0.005)
        strcpy(out.text, value < 0 ? ">-0.01" : "<0.01");
    else
        strcpy(stpcpy(stpcpy(out.text, sign), number_fixed(size, decimals).text), suffixes[suffix]);
    return out;
}

struct unit {
    const char *name;
    double size;
};

static bool parse_with_unit(const char *text, const struct unit *units, double *out)
{
    const size_t length = strlen(text);
    char digits[64];

    for (const struct unit *unit = units; unit->name && length < sizeof digits; unit++) {
        size_t end = length - strlen(unit->name);

        if (end > length || strcasecmp(text + end, unit->name) != 0)
            continue;
        while (end && text[end - 1] == ' ')
            end--;
        snprintf(digits, sizeof digits, "%.*s", (int)end, text);
        if (number_parse_real(digits, out)) {
            *out *= unit->size;
            return true;
        }
    }
    return false;
}

bool number_parse_seconds(const char *text, double *out)
{
    static const struct unit units[] = {
        {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}, {"w", 7 * 86400}, {"", 1}, {0},
    };

    return parse_with_unit(text, units, out);
}

bool number_parse_bytes(const char *text, double *out)
{
    static const struct unit units[] = {
        {"K", 0x1p10},   {"KB", 0x1p10},  {"KiB", 0x1p10}, {"M", 0x1p20},   {"MB", 0x1p20},
        {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},  {"GiB", 0x1p30}, {"T", 0x1p40},
        {"TB", 0x1p40},  {"TiB", 0x1p40}, {"B", 1},        {"", 1},         {0},
    };

    return parse_with_unit(text, units, out);
}
