/* A growing string of bytes. A zeroed buffer is empty.
 * When memory runs out `failed` is set and later additions do nothing: check once, at the end. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/macros.h"

struct buffer {
    char *data; /* NULL, or `length` bytes and a NUL */
    size_t length;
    size_t capacity;
    bool failed;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_putc(struct buffer *buffer, char byte);
void buffer_put_u64(struct buffer *buffer, uint64_t number);
void buffer_fill(struct buffer *buffer, char byte, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Makes room for `extra` more bytes and a NUL. After writing there, call buffer_set_length(). */
bool buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_set_length(struct buffer *buffer, size_t length);
/* Drops the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);

/* Never NULL. */
const char *buffer_text(const struct buffer *buffer);

/* All three forget a failure. buffer_clear() keeps the memory, and buffer_recycle() keeps it unless
 * it is much, so that one burst does not cost for good. */
void buffer_clear(struct buffer *buffer);
void buffer_recycle(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
