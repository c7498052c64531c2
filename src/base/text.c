#include "countertop/base/text.h"

#include <inttypes.h>
#include <langinfo.h>
#include <string.h>

enum charset charset_of_locale(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? CHARSET_UTF8 : CHARSET_ASCII;
}

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t utf8_decode(const char *text, size_t length, uint32_t *code)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};

    if (!length)
        return 0;

    const unsigned char lead = (unsigned char)text[0];
    if (lead < 0x80) {
        *code = lead;
        return 1;
    }
    if (lead < 0xc0 || lead >= 0xf8)
        return 0;

    const size_t size = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    uint32_t value = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if (i >= length || !is_continuation(text[i]))
            return 0;
        value = value << 6 | ((unsigned char)text[i] & 0x3fU);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code = value;
    return size;
}

void utf8_append(struct buffer *out, uint32_t code)
{
    static const uint32_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned following = 0U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    buffer_putc(out, (char)(leads[following] | code >> 6 * following));
    while (following--)
        buffer_putc(out, (char)(0x80 | (code >> 6 * following & 0x3f)));
}

/* A terminated string needs no length: its NUL continues no sequence. */
static size_t decode_terminated(const char *text, uint32_t *code)
{
    return utf8_decode(text, 4, code);
}

bool utf8_valid(const char *text)
{
    while (*text) {
        uint32_t code;
        const size_t size = decode_terminated(text, &code);

        if (!size)
            return false;
        text += size;
    }
    return true;
}

void text_repair(struct buffer *out, const char *text)
{
    while (*text) {
        const char *sound = text;
        uint32_t code;

        for (size_t size; *text && (size = decode_terminated(text, &code));)
            text += size;
        buffer_add(out, sound, (size_t)(text - sound));
        if (*text)
            buffer_printf(out, "\\x%02x", (unsigned char)*text++);
    }
}

/* Controls, and the characters that change the direction or the lines of what follows them. */
static bool acts_on_terminal(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x061c ||
           (code >= 0x200e && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void escape_character(struct buffer *out, uint32_t code)
{
    if (code == '\n')
        buffer_puts(out, "\\n");
    else if (code == '\t')
        buffer_puts(out, "\\t");
    else if (code == '\r')
        buffer_puts(out, "\\r");
    else if (code < 0x80)
        buffer_printf(out, "\\x%02" PRIx32, code);
    else if (code < 0x10000)
        buffer_printf(out, "\\u%04" PRIx32, code);
    else
        buffer_printf(out, "\\U%08" PRIx32, code);
}

bool text_is_wide_space(uint32_t code)
{
    return code == 0xa0 || (code >= 0x2000 && code <= 0x200a) || code == 0x202f || code == 0x205f ||
           code == 0x3000;
}

bool text_has_no_width(uint32_t code)
{
    return code == 0x200b || code == 0x2060 || code == 0xfeff;
}

static bool is_unseen(uint32_t code)
{
    return acts_on_terminal(code) || text_is_wide_space(code) || text_has_no_width(code);
}

static void escape(struct buffer *out, const char *text, enum charset charset,
                   bool (*spells_out)(uint32_t))
{
    while (*text) {
        uint32_t code;
        const size_t size = decode_terminated(text, &code);

        if (!size)
            buffer_printf(out, "\\x%02x", (unsigned char)*text);
        else if (spells_out(code) || (size > 1 && charset == CHARSET_ASCII))
            escape_character(out, code);
        else
            buffer_add(out, text, size);
        text += size ? size : 1;
    }
}

void text_escape(struct buffer *out, const char *text, enum charset charset)
{
    escape(out, text, charset, acts_on_terminal);
}

void text_reveal(struct buffer *out, const char *text, enum charset charset)
{
    escape(out, text, charset, is_unseen);
}

static size_t column_of(const struct buffer *out)
{
    const char *text = buffer_text(out);
    const char *newline = memrchr(text, '\n', out->length);

    return newline ? out->length - (size_t)(newline + 1 - text) : out->length;
}

void text_wrap(struct buffer *out, size_t indent, size_t width, const char *text)
{
    size_t column = column_of(out);

    if (column > 0 && column + 2 > indent && out->data[out->length - 1] != ' ') {
        buffer_putc(out, '\n');
        column = 0;
    }
    while (*text) {
        const size_t length = strcspn(text, " ");

        if (column > indent && column + 1 + length > width) {
            buffer_putc(out, '\n');
            column = 0;
        }

        const size_t gap = column <= indent ? indent - column : 1;
        buffer_fill(out, ' ', gap);
        buffer_add(out, text, length);
        column += gap + length;
        text += length + strspn(text + length, " ");
    }
    buffer_putc(out, '\n');
}

char *text_trim(char *text)
{
    static const char space[] = " \t\r\n";

    text += strspn(text, space);

    size_t length = strlen(text);
    while (length && strchr(space, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

const char *text_after(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text);
    const size_t suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

void text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);

    for (int step = 0; step < 3 && length && is_continuation(from[length]); step++)
        length--;
    memmove(to, from, length);
    to[length] = '\0';
}
