#include "countertop/base/field.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/base/text.h"

void field_seconds(struct buffer *out, uint64_t ns)
{
    uint64_t fraction = ns % NS_PER_SECOND;
    uint64_t place = NS_PER_SECOND;

    buffer_put_u64(out, ns / NS_PER_SECOND);
    buffer_putc(out, '.');
    do {
        place /= 10;
        buffer_putc(out, (char)('0' + fraction / place));
        fraction %= place;
    } while (fraction);
}

void field_real(struct buffer *out, double number)
{
    char text[32];

    snprintf(text, sizeof text, "%.15g", number);
    if (strtod(text, NULL) != number)
        snprintf(text, sizeof text, "%.17g", number);
    buffer_puts(out, text);
}

void field_inert(struct buffer *out, const char *text, const char *kept)
{
    while (*text) {
        char character[5] = {0};
        uint32_t code;
        const size_t decoded = utf8_decode(text, sizeof character - 1, &code);
        const size_t size = decoded ? decoded : 1;

        memcpy(character, text, size);
        if ((*text >= ' ' && *text <= '~') || strchr(kept, *text))
            buffer_putc(out, *text);
        else
            text_escape(out, character, CHARSET_UTF8);
        text += size;
    }
}

/* Spreadsheets skip white space before they look for a formula. */
static bool would_run(const char *text)
{
    const char first = text[strspn(text, " \n")];

    return first && strchr("=+-@\t", first);
}

void field_csv(struct buffer *out, const char *text)
{
    AUTO(buffer_free) struct buffer inert = {0};

    field_inert(&inert, text, "\n\t");
    out->failed |= inert.failed;
    text = buffer_text(&inert);

    /* The semicolon and the tab too, which some spreadsheets take for the separator. */
    const bool quoted = strpbrk(text, ",;\"\n\t");
    buffer_fill(out, '"', quoted);
    buffer_fill(out, '\'', would_run(text));
    for (; *text; text++)
        buffer_fill(out, *text, *text == '"' ? 2 : 1);
    buffer_fill(out, '"', quoted);
}
