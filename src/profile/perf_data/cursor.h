/* Reads untrusted bytes of either byte order. Past the end it gives zeros and sets `overrun`, so
 * that a run of reads needs one check. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const char *at;
    size_t left;
    bool swap;
    bool overrun;
};

/* Steps over `size` bytes and returns them, or NULL. */
static inline const char *cursor_take(struct cursor *cursor, uint64_t size)
{
    const char *bytes = cursor->at;

    if (size > cursor->left || !bytes) {
        cursor->left = 0;
        cursor->overrun = true;
        return NULL;
    }
    cursor->at += size;
    cursor->left -= (size_t)size;
    return bytes;
}

/* Steps over `count` items and returns a cursor for them alone. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t count, size_t item_size)
{
    uint64_t size;
    const char *bytes =
        cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);

    return (struct cursor){bytes, bytes ? (size_t)size : 0, cursor->swap, !bytes};
}

#define DEFINE_CURSOR_READ(bits)                                                                   \
    static inline uint##bits##_t cursor_u##bits(struct cursor *cursor)                             \
    {                                                                                              \
        uint##bits##_t value = 0;                                                                  \
        const char *bytes = cursor_take(cursor, sizeof value);                                     \
                                                                                                   \
        if (bytes)                                                                                 \
            memcpy(&value, bytes, sizeof value);                                                   \
        return cursor->swap ? __builtin_bswap##bits(value) : value;                                \
    }

DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* A word of one-bit fields, the first in bit 0. Big-endian compilers start at the other end. */
static inline uint64_t cursor_flags(struct cursor *cursor)
{
    const bool big_endian = (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) != cursor->swap;
    const uint64_t word = cursor_u64(cursor);
    uint64_t reversed = 0;

    if (!big_endian)
        return word;
    for (unsigned bit = 0; bit < 64; bit++)
        reversed = reversed << 1 | (word >> bit & 1);
    return reversed;
}

/* Steps over a text and its NUL. "" if there is no NUL. */
static inline const char *cursor_text(struct cursor *cursor)
{
    const char *text =
        cursor_take(cursor, cursor->left ? strnlen(cursor->at, cursor->left) + 1 : 1);

    return text ? text : "";
}
