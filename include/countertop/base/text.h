/* Outside text (thread names, symbols, paths) must stay text wherever it is shown.
 * Only charset_of_locale() depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/buffer.h"

enum charset {
    CHARSET_ASCII,
    CHARSET_UTF8,
};

enum charset charset_of_locale(void);

/* Decodes one character and returns its length; 0 for a malformed sequence or no bytes. */
size_t utf8_decode(const char *text, size_t length, uint32_t *code);
void utf8_append(struct buffer *out, uint32_t code);
bool utf8_valid(const char *text);

/* Appends `text` as valid UTF-8: each malformed byte becomes \xNN, and all else stays. */
void text_repair(struct buffer *out, const char *text);

/* Appends `text` so that a terminal only shows it. Controls become \n, \t, \r or \xNN, malformed
 * bytes \xNN, and what reorders or breaks lines, or is not in `charset`, \uNNNN or \UNNNNNNNN. */
void text_escape(struct buffer *out, const char *text, enum charset charset);

/* As text_escape(), for a message: it also spells out the characters of the next two kinds, since
 * one that came with a pasted word may be the whole fault. */
void text_reveal(struct buffer *out, const char *text, enum charset charset);

/* A no-break space, or another that only looks like ours. */
bool text_is_wide_space(uint32_t code);
/* A byte order mark is one, and files that were joined have it on later lines too. */
bool text_has_no_width(uint32_t code);

/* Appends the words of `text` in lines from column `indent` to `width`, and ends the last. They
 * follow a label on the current line, unless they would run into it. A word is never broken. */
void text_wrap(struct buffer *out, size_t indent, size_t width, const char *text);

/* Skips leading white space and cuts trailing white space, in place. */
char *text_trim(char *text);

/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Copies what fits, without cutting a character in two, and always terminates. */
void text_copy(char *to, size_t size, const char *from);
