/* JSON written straight into a buffer, in ASCII. A comma is added wherever one is due.
 * `key` is NULL for an element of an array. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/buffer.h"

/* `bracket` is { or [. Close it with buffer_putc(). */
void emit_open(struct buffer *out, const char *key, char bracket);

void emit_null(struct buffer *out, const char *key);
void emit_bool(struct buffer *out, const char *key, bool value);
void emit_u64(struct buffer *out, const char *key, uint64_t number);
void emit_i64(struct buffer *out, const char *key, int64_t number);
/* Null for NULL. */
void emit_text(struct buffer *out, const char *key, const char *text);
void emit_texts(struct buffer *out, const char *key, const char *const *texts, size_t count);
/* Null unless finite. It reads back as the same double. */
void emit_real(struct buffer *out, const char *key, double number);
void emit_seconds(struct buffer *out, const char *key, uint64_t ns);

/* These write nothing for false, or for empty text. */
void emit_flag(struct buffer *out, const char *key, bool value);
void emit_text_if_any(struct buffer *out, const char *key, const char *text);

/* Appends finished JSON with a space after each comma and colon, for people to read too. */
void emit_spaced(struct buffer *out, const struct buffer *json);
