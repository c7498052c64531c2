/* Numbers and text as a store spells them, the same on every machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "countertop/base/buffer.h"

enum {
    MAX_VARINT_BYTES = 10
};

/* Bytes to read. Past their end everything reads as 0, and `overrun` is set: check once. */
struct wire {
    const uint8_t *at, *end;
    bool overrun;
};

static inline struct wire wire_of(const void *bytes, size_t length)
{
    return (struct wire){.at = bytes, .end = (const uint8_t *)bytes + length};
}

static inline struct wire wire_of_buffer(const struct buffer *buffer)
{
    return wire_of(buffer_text(buffer), buffer->length);
}

static inline size_t wire_left(const struct wire *wire)
{
    return (size_t)(wire->end - wire->at);
}

/* Seven bits a byte, lowest first. Returns the end. */
static inline uint8_t *varint_write(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

static inline void wire_put(struct buffer *out, uint64_t number)
{
    uint8_t bytes[MAX_VARINT_BYTES];

    buffer_add(out, bytes, (size_t)(varint_write(bytes, number) - bytes));
}

static inline uint64_t wire_take(struct wire *wire)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
        const uint8_t byte = *wire->at++;

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    wire->overrun = true;
    return 0;
}

/* A part is bytes, behind their length. */
static inline void wire_put_part(struct buffer *out, const void *bytes, size_t length)
{
    wire_put(out, length);
    buffer_add(out, bytes, length);
}

/* Makes a part of all that was added since `start`. */
static inline void wire_close_part(struct buffer *out, size_t start)
{
    uint8_t prefix[MAX_VARINT_BYTES];
    const size_t length = out->length - start;
    const size_t size = (size_t)(varint_write(prefix, length) - prefix);

    buffer_fill(out, 0, size);
    if (out->failed)
        return;
    memmove(out->data + start + size, out->data + start, length);
    memcpy(out->data + start, prefix, size);
}

static inline struct wire wire_take_part(struct wire *wire)
{
    const uint64_t length = wire_take(wire);

    wire->overrun |= length > wire_left(wire);

    const struct wire part = wire_of(wire->at, wire->overrun ? 0 : (size_t)length);
    wire->at = part.end;
    return part;
}

static inline bool wire_is(struct wire part, const char *text)
{
    return wire_left(&part) == strlen(text) && memcmp(part.at, text, wire_left(&part)) == 0;
}

/* Makes small differences of either sign small numbers. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}
