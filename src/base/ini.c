/* Read here and not by inih, whose limits are fixed when it is built: it cuts lines at 200 bytes,
 * and takes an indented line for more of the last value. */
#include "countertop/base/ini.h"

#include <ctype.h>
#include <errno.h>

#include "countertop/base/file.h"
#include "countertop/base/limits.h"
#include "countertop/base/text.h"

#define BLANKS " \t"

struct reader {
    struct ini_file *file;
    const char *path;
    unsigned line;
};

static bool starts_comment(const char *at)
{
    return isblank((unsigned char)at[0]) &&
           (at[1] == ';' || (at[1] == '#' && (!at[2] || isblank((unsigned char)at[2]))));
}

static char *strip_comment(char *text)
{
    char *at = text;

    while (*at && !starts_comment(at))
        at++;
    *at = '\0';
    return text_trim(text);
}

static char *read_value(char *text)
{
    char *start = text + strspn(text, BLANKS);
    char *end = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    const char *rest = end ? end + 1 + strspn(end + 1, BLANKS) : NULL;

    if (!rest || (*rest && *rest != ';' && *rest != '#'))
        return strip_comment(text);
    *end = '\0';
    return start + 1;
}

/* Cuts `text` after its first word, and returns the rest. */
static const char *cut_word(char *text)
{
    char *end = text + strcspn(text, BLANKS);

    if (*end)
        *end++ = '\0';
    return text_trim(end);
}

static bool add_section(struct reader *reader, const char *kind, const char *name,
                        struct error *err)
{
    const struct ini_section section = {kind, name, reader->path, reader->line, {0}};

    return VECTOR_PUSH(&reader->file->sections, section) || error_no_memory(err);
}

static bool add_heading(struct reader *reader, char *text, char *bracket, struct error *err)
{
    *bracket = '\0';
    if (*strip_comment(bracket + 1))
        return error_usage(err, "unexpected text after the heading");

    char *kind = text_trim(text + 1);
    return add_section(reader, kind, cut_word(kind), err);
}

static bool add_setting(struct reader *reader, char *text, char *separator, struct error *err)
{
    struct ini_section *section = &reader->file->sections.items[reader->file->sections.count - 1];

    *separator = '\0';

    const struct ini_entry entry = {text, cut_word(text), read_value(separator + 1), reader->line};
    return VECTOR_PUSH(&section->entries, entry) || error_no_memory(err);
}

static bool read_line(struct reader *reader, char *text, struct error *err)
{
    text += strspn(text, BLANKS "\f\v");
    if (!*text || *text == ';' || *text == '#')
        return true;

    char *mark = text;
    while (*mark && !strchr(*text == '[' ? "]" : "=:", *mark) &&
           !(isblank((unsigned char)mark[0]) && mark[1] == ';'))
        mark++;
    if (mark == text || !*mark || isblank((unsigned char)*mark))
        return error_usage(err, "expected KEY = VALUE or [SECTION], not '%.159s'", text);
    return (*text == '[' ? add_heading : add_setting)(reader, text, mark, err);
}

/* Text from a web page has spaces that only look like ours. Those in quotes are meant. */
static char *plain_spaces(char *line)
{
    const char *const end = line + strlen(line);
    char *to = line;

    for (const char *from = line; from < end;) {
        const bool opens = (*from == '"' || *from == '\'') && to > line && strchr("=: \t", to[-1]);
        const char *closing = opens ? strchr(from + 1, *from) : NULL;
        uint32_t code = 0;
        const size_t length =
            closing ? (size_t)(closing - from) + 1 : utf8_decode(from, (size_t)(end - from), &code);

        if (length && text_is_wide_space(code))
            *to++ = ' ';
        else if (!length || !text_has_no_width(code))
            to = (char *)memmove(to, from, MAX(length, 1)) + MAX(length, 1);
        from += MAX(length, 1);
    }
    *to = '\0';
    return line;
}

/* Cuts off the first line, at LF, CR LF or CR, and advances `*rest` to the next. */
static char *take_line(char **rest)
{
    char *line = *rest;
    char *end = line + strcspn(line, "\r\n");

    *rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    return text_trim(plain_spaces(line));
}

bool ini_add_text(struct ini_file *file, const char *path, const char *text, size_t length,
                  struct error *err)
{
    struct reader reader = {.file = file, .path = arena_strdup(&file->arena, path)};
    char *rest = arena_strndup(&file->arena, text, length);

    if (!reader.path || !rest)
        return error_no_memory(err);
    if (strlen(rest) != length) {
        error_usage(err, "%s: this is UTF-16, or not text at all", path);
        return error_remedy(err, "save it as UTF-8");
    }
    if (!add_section(&reader, "", "", err))
        return false;
    while (*rest) {
        reader.line++;
        if (!read_line(&reader, take_line(&rest), err))
            return error_context(err, "%s:%u", path, reader.line);
    }
    return true;
}

bool ini_add_file(struct ini_file *file, const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (file_read(path, MAX_CONFIG_BYTES, &text, err))
        return ini_add_text(file, path, buffer_text(&text), text.length, err);
    if (err->errnum != ENOMEM)
        err->kind = ERROR_USAGE;
    return false;
}

void ini_free(struct ini_file *file)
{
    VECTOR_FOR_EACH (section, &file->sections)
        VECTOR_FREE(&section->entries);
    VECTOR_FREE(&file->sections);
    arena_free(&file->arena);
}

static int fold(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A' + 'a';
    return letter == '_' ? '-' : letter;
}

bool ini_is(const char *written, const char *word)
{
    for (; *written && fold(*written) == fold(*word); written++)
        word++;
    return !*written && !*word;
}

const struct ini_entry *ini_find(const struct ini_section *section, const char *key)
{
    for (size_t i = section->entries.count; i--;)
        if (ini_is(section->entries.items[i].key, key))
            return &section->entries.items[i];
    return NULL;
}

const char *ini_value(const struct ini_section *section, const char *key)
{
    const struct ini_entry *entry = ini_find(section, key);

    return entry ? entry->value : "";
}

bool ini_blame(const struct ini_section *section, unsigned line, struct error *err)
{
    return error_context(err, "%s:%u", section->path, line);
}

const char *ini_user_path(struct arena *arena, const char *name)
{
    const char *base = secure_getenv("XDG_CONFIG_HOME");
    const char *home = secure_getenv("HOME");

    /* The XDG specification has a relative path ignored. */
    if (base && *base == '/')
        return arena_printf(arena, "%s/countertop/%s", base, name);
    return home && *home ? arena_printf(arena, "%s/.config/countertop/%s", home, name) : NULL;
}

bool ini_parse_truth(const char *text, bool *out)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    const char *const *found = ARRAY_FIND(word, words, ini_is(text, *word));

    if (found)
        *out = (found - words) % 2;
    return found;
}
