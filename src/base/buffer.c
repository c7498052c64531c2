#include "countertop/base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/vector.h"

enum {
    RECYCLED_BYTES = 2 << 20
};

bool buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (buffer->failed)
        return false;
    if (extra < buffer->capacity - buffer->length)
        return true;
    if (extra > SIZE_MAX / 2 ||
        !vector_grow((void *)&buffer->data, &buffer->capacity, buffer->length + extra + 1, 1)) {
        buffer->failed = true;
        return false;
    }
    buffer->data[buffer->length] = '\0';
    return true;
}

void buffer_set_length(struct buffer *buffer, size_t length)
{
    buffer->length = length;
    if (buffer->data)
        buffer->data[length] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    if (!buffer_reserve(buffer, length) || !length)
        return;
    memcpy(buffer->data + buffer->length, bytes, length);
    buffer_set_length(buffer, buffer->length + length);
}

void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_putc(struct buffer *buffer, char byte)
{
    if (buffer->failed || (buffer->capacity - buffer->length <= 1 && !buffer_reserve(buffer, 1)))
        return;
    buffer->data[buffer->length] = byte;
    buffer_set_length(buffer, buffer->length + 1);
}

void buffer_put_u64(struct buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;

    do {
        digits[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    buffer_add(buffer, digits + start, sizeof digits - start);
}

void buffer_fill(struct buffer *buffer, char byte, size_t count)
{
    if (!buffer_reserve(buffer, count))
        return;
    memset(buffer->data + buffer->length, byte, count);
    buffer_set_length(buffer, buffer->length + count);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    size_t wanted = 64;

    /* The first try tells the length, so there are two at most. */
    while (buffer_reserve(buffer, wanted)) {
        const size_t room = buffer->capacity - buffer->length;
        va_list copy;

        va_copy(copy, arguments);
        const int length = vsnprintf(buffer->data + buffer->length, room, format, copy);
        va_end(copy);

        wanted = length < 0 ? SIZE_MAX : (size_t)length;
        if (wanted < room) {
            buffer->length += wanted;
            return;
        }
        buffer->data[buffer->length] = '\0';
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    FORWARD_FORMAT(format, buffer_vprintf, buffer);
}

void buffer_consume(struct buffer *buffer, size_t count)
{
    count = MIN(count, buffer->length);
    if (!count)
        return;
    memmove(buffer->data, buffer->data + count, buffer->length - count);
    buffer_set_length(buffer, buffer->length - count);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_clear(struct buffer *buffer)
{
    buffer_set_length(buffer, 0);
    buffer->failed = false;
}

void buffer_recycle(struct buffer *buffer)
{
    (buffer->capacity > RECYCLED_BYTES ? buffer_free : buffer_clear)(buffer);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
