#include "countertop/base/json_emit.h"

#include <inttypes.h>
#include <math.h>

#include "countertop/base/field.h"
#include "countertop/base/text.h"

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Returns the bytes that it took. */
static size_t put_escaped(struct buffer *out, const char *text)
{
    uint32_t code;
    const size_t size = utf8_decode(text, 4, &code);

    if (!size)
        buffer_printf(out, "\\\\x%02x", (unsigned char)*text);
    else if (code == '"' || code == '\\')
        buffer_add(out, (const char[]){'\\', *text}, 2);
    else if (code < 0x10000)
        buffer_printf(out, "\\u%04" PRIx32, code);
    else
        buffer_printf(out, "\\u%04" PRIx32 "\\u%04" PRIx32, 0xd800 + ((code - 0x10000) >> 10),
                      0xdc00 + (code & 0x3ff));
    return size ? size : 1;
}

static void put_string(struct buffer *out, const char *text)
{
    buffer_putc(out, '"');
    while (*text) {
        size_t plain = 0;

        while (is_plain(text[plain]))
            plain++;
        buffer_add(out, text, plain);
        text += plain;
        if (*text)
            text += put_escaped(out, text);
    }
    buffer_putc(out, '"');
}

static void begin_value(struct buffer *out, const char *key)
{
    const int last = out->length ? out->data[out->length - 1] : '{';

    if (last != '{' && last != '[')
        buffer_putc(out, ',');
    if (key) {
        put_string(out, key);
        buffer_putc(out, ':');
    }
}

void emit_open(struct buffer *out, const char *key, char bracket)
{
    begin_value(out, key);
    buffer_putc(out, bracket);
}

void emit_null(struct buffer *out, const char *key)
{
    begin_value(out, key);
    buffer_puts(out, "null");
}

void emit_bool(struct buffer *out, const char *key, bool value)
{
    begin_value(out, key);
    buffer_puts(out, value ? "true" : "false");
}

void emit_u64(struct buffer *out, const char *key, uint64_t number)
{
    begin_value(out, key);
    buffer_put_u64(out, number);
}

void emit_i64(struct buffer *out, const char *key, int64_t number)
{
    begin_value(out, key);
    if (number < 0)
        buffer_putc(out, '-');
    buffer_put_u64(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void emit_text(struct buffer *out, const char *key, const char *text)
{
    begin_value(out, key);
    if (text)
        put_string(out, text);
    else
        buffer_puts(out, "null");
}

void emit_texts(struct buffer *out, const char *key, const char *const *texts, size_t count)
{
    emit_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        emit_text(out, NULL, texts[i]);
    buffer_putc(out, ']');
}

void emit_real(struct buffer *out, const char *key, double number)
{
    begin_value(out, key);
    if (isfinite(number))
        field_real(out, number);
    else
        buffer_puts(out, "null");
}

void emit_seconds(struct buffer *out, const char *key, uint64_t ns)
{
    begin_value(out, key);
    field_seconds(out, ns);
}

void emit_flag(struct buffer *out, const char *key, bool value)
{
    if (value)
        emit_bool(out, key, true);
}

void emit_text_if_any(struct buffer *out, const char *key, const char *text)
{
    if (*text)
        emit_text(out, key, text);
}

void emit_spaced(struct buffer *out, const struct buffer *json)
{
    bool quoted = false;

    for (size_t at = 0, start = 0; at < json->length; at++) {
        const char byte = json->data[at];
        const bool separates = !quoted && (byte == ',' || byte == ':');

        quoted ^= byte == '"';
        at += byte == '\\';
        if (separates || at + 1 == json->length) {
            buffer_add(out, json->data + start, at + 1 - start);
            buffer_fill(out, ' ', separates);
            start = at + 1;
        }
    }
    out->failed |= json->failed;
}
