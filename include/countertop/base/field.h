/* Numbers and text as the formats for machines spell them, whatever the locale. */
#pragma once

#include <stdint.h>

#include "countertop/base/buffer.h"

/* Exact, with no trailing zeros. */
void field_seconds(struct buffer *out, uint64_t ns);

/* A finite number, in digits that read back as the same double. */
void field_real(struct buffer *out, double number);

/* Appends `text` with the controls in `kept` as they are, and all else that would act on a terminal
 * spelled out as text_escape() does. */
void field_inert(struct buffer *out, const char *text, const char *kept);

/* A field of RFC 4180, inert on a terminal and in a spreadsheet. */
void field_csv(struct buffer *out, const char *text);
