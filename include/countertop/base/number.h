/* Numbers to and from text. The program keeps LC_NUMERIC at "C". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The whole text must be the number: no sign, no space, no overflow. */
bool number_parse_decimal(const char *text, uint64_t *out);
/* Also takes 0x and hex digits. A leading 0 is not octal. */
bool number_parse(const char *text, uint64_t *out);
/* A finite real number, which may be signed. */
bool number_parse_real(const char *text, double *out);

/* A real number and perhaps a unit, in any case: "90", "1.5h", "14d"; "500M", "2 GiB". A K is 1024.
 */
bool number_parse_seconds(const char *text, double *out);
bool number_parse_bytes(const char *text, double *out);

/* Reads decimal digits and advances `*cursor` past them. */
bool number_scan(const char **cursor, uint64_t *out);

struct short_number {
    char text[16];
};

/* As "%.*f" with up to three decimals, at a tenth of the cost: a screen has hundreds of numbers.
 * From 1e10 on it has an exponent. */
struct short_number number_fixed(double value, int decimals);

/* Three significant digits and an SI suffix, in at most 5 characters for 0 <= value < 1e21:
 * "0", "0.25", "999", "1.20k", "88.4G". What is above 0 never reads as 0: the least is "<0.01". */
struct short_number number_shorten(double value);
