#include "event/syntax.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/limits.h"
#include "countertop/base/macros.h"
#include "countertop/base/text.h"

#define SPACES " \t\r\n"

struct event_parser {
    struct arena *arena;
    const char *list;
    const char *at;
    struct written_event **tail;
    size_t events, groups;
    struct error *err;
};

static bool malformed(const struct event_parser *parser, const char *fault)
{
    return error_usage(parser->err, "%s in the event list '%.200s'", fault, parser->list);
}

static bool take(struct event_parser *parser, char wanted)
{
    parser->at += strspn(parser->at, SPACES);
    if (*parser->at != wanted)
        return false;
    parser->at++;
    return true;
}

/* The first of `stops` that is neither quoted nor escaped, or else the end. */
static const char *skip_to(const char *text, const char *stops)
{
    for (bool quoted = false; *text && (quoted || !strchr(stops, *text)); text++) {
        if (*text == '\'')
            quoted = !quoted;
        else if (*text == '\\' && text[1])
            text++;
    }
    return text;
}

static char *copy_trimmed(struct arena *arena, const char *start, const char *end)
{
    char *copy = arena_strndup(arena, start, (size_t)(end - start));

    return copy ? text_trim(copy) : NULL;
}

static void unquote(char *text)
{
    char *to = text;

    for (const char *from = text; *from; from++) {
        if (*from == '\\' && from[1])
            *to++ = *++from;
        else if (*from != '\'')
            *to++ = *from;
    }
    *to = '\0';
}

bool syntax_parse_terms(struct arena *arena, const char *text, struct term_list *out,
                        struct error *err)
{
    size_t most = 1;

    for (const char *comma = text; (comma = strchr(comma, ',')); comma++)
        most++;
    *out = (struct term_list){.items = ARENA_NEW(arena, struct term, most)};

    for (const char *at = text + strspn(text, SPACES); *at;) {
        const char *end = skip_to(at, ",");
        const char *equals = memchr(at, '=', (size_t)(end - at));
        const char *name = copy_trimmed(arena, at, equals ? equals : end);
        char *value = equals ? copy_trimmed(arena, equals + 1, end) : NULL;

        if (!out->items || !name || (equals && !value))
            return error_no_memory(err);
        if (value)
            unquote(value);
        if (!*name || (*end && !end[1]))
            return error_usage(err, "a term is missing in '%.200s'", text);
        if (value && !*value)
            return error_usage(err, "the term '%.100s=' has no value", name);
        out->items[out->count++] = (struct term){name, value};
        at = *end ? end + 1 : end;
    }
    return true;
}

static const struct probe_form {
    const char *prefix;
    const char *rest;
    bool has_file;
} probe_forms[] = {
    [PROBE_USER] = {"uprobe:", "FILE:SYMBOL", true},
    [PROBE_USER_RETURN] = {"uretprobe:", "FILE:SYMBOL", true},
    [PROBE_KERNEL] = {"kprobe:", "SYMBOL", false},
    [PROBE_KERNEL_RETURN] = {"kretprobe:", "SYMBOL", false},
    [PROBE_USDT] = {"usdt:", "FILE:PROVIDER:NAME", true},
};

enum probe_kind syntax_probe_kind(const char *event)
{
    for (enum probe_kind kind = PROBE_USER; kind < COUNT_OF(probe_forms); kind++)
        if (strncasecmp(event, probe_forms[kind].prefix, strlen(probe_forms[kind].prefix)) == 0)
            return kind;
    return PROBE_NONE;
}

/* Moves past the colon before it, too. */
static const char *take_field(struct arena *arena, const char **cursor)
{
    const char *start = *cursor + (**cursor == ':');
    char *field = copy_trimmed(arena, start, *cursor = skip_to(start, ":"));

    if (field)
        unquote(field);
    return field ?: "";
}

bool syntax_parse_probe(struct arena *arena, const char *head, struct written_probe *out,
                        struct error *err)
{
    const enum probe_kind kind = syntax_probe_kind(head);
    const struct probe_form *form = &probe_forms[kind];
    const char *at = strchr(head, ':');

    *out = (struct written_probe){.kind = kind};
    out->file = form->has_file ? take_field(arena, &at) : NULL;
    out->provider = kind == PROBE_USDT ? take_field(arena, &at) : NULL;
    out->name = take_field(arena, &at);
    out->modifiers = at;
    if (*out->name && (!out->file || *out->file) && (!out->provider || *out->provider))
        return true;
    error_usage(err, "a part of the probe is missing");
    return error_remedy(err, "write %s%s", form->prefix, form->rest);
}

/* A probe's path and a breakpoint's length have slashes too, which open no terms. */
static const char *end_of_head(const char *start)
{
    const enum probe_kind probe = syntax_probe_kind(start);
    const char *end = start + strcspn(start, ",{}/");

    if (probe_forms[probe].has_file)
        return skip_to(skip_to(strchr(start, ':') + 1, ":"), ",{}/");
    if (strncasecmp(start, "mem:", 4) == 0 && *end == '/' && isdigit((unsigned char)end[1]))
        end += 1 + strcspn(end + 1, ",{}/");
    return end;
}

size_t syntax_item_length(const char *list)
{
    const char *at = list;

    for (bool in_group = false;; at++) {
        at = end_of_head(at + strspn(at, SPACES));
        if (*at == '/')
            at = skip_to(at + 1, "/");
        at += strcspn(at, ",{}");
        if (!*at || (*at == ',' && !in_group))
            return (size_t)(at - list);
        in_group = *at == '{' || (in_group && *at != '}');
    }
}

static bool parse_event(struct event_parser *parser, size_t group)
{
    const char *start = parser->at + strspn(parser->at, SPACES);
    const char *head_end = end_of_head(start);
    const char *terms_end = *head_end == '/' ? skip_to(head_end + 1, "/") : NULL;

    if (head_end == start)
        return malformed(parser, *start == '{' ? "a group stands inside a group"
                                               : "an event's name is missing");
    if (terms_end && !*terms_end) {
        malformed(parser, "a closing '/' or quote is missing");
        return error_remedy(parser->err, "terms stand between two slashes, as in msr/tsc/");
    }
    parser->at = terms_end ? terms_end + strcspn(terms_end, ",{}") : head_end;
    if (parser->at - start > MAX_EVENT_TEXT)
        return error_usage(parser->err, "the event '%.40s...' is over the limit of %d bytes", start,
                           MAX_EVENT_TEXT);
    if (++parser->events > MAX_EVENTS)
        return error_usage(parser->err, "too many events: the limit is %d", MAX_EVENTS);

    struct arena *arena = parser->arena;
    const struct written_event event = {
        .text = copy_trimmed(arena, start, parser->at),
        .head = copy_trimmed(arena, start, head_end),
        .has_terms = terms_end != NULL,
        .modifiers = terms_end ? copy_trimmed(arena, terms_end + 1, parser->at) : "",
        .group_modifiers = "",
        .group = group,
    };
    const char *terms = terms_end ? copy_trimmed(arena, head_end + 1, terms_end) : "";
    struct written_event *copy = arena_copy(arena, &event, 1, sizeof event);
    if (arena->failed)
        return error_no_memory(parser->err);
    *parser->tail = copy;
    parser->tail = &copy->next;
    return syntax_parse_terms(arena, terms, &copy->terms, parser->err);
}

static bool parse_group(struct event_parser *parser)
{
    struct written_event **first = parser->tail;

    if (take(parser, '}'))
        return malformed(parser, "a group is empty");
    parser->groups++;
    do {
        if (!parse_event(parser, parser->groups))
            return false;
    } while (take(parser, ','));
    if (!take(parser, '}'))
        return malformed(parser, *parser->at == '{' ? "a group stands inside a group"
                                                    : "a closing '}' is missing");
    if (!take(parser, ':'))
        return true;

    const char *start = parser->at;
    parser->at += strcspn(start, ",{}");
    if (parser->at == start || parser->at - start > MAX_EVENT_TEXT)
        return malformed(parser, "modifiers must follow a group's ':'");

    const char *modifiers = copy_trimmed(parser->arena, start, parser->at);
    for (struct written_event *event = *first; event; event = event->next)
        event->group_modifiers = modifiers;
    return modifiers || error_no_memory(parser->err);
}

static bool parse_item(struct event_parser *parser)
{
    /* perf lets a group have a name, which nothing here needs. */
    const char *brace = parser->at + strcspn(parser->at, ",{}/:");

    if (*brace != '{')
        return parse_event(parser, 0);
    parser->at = brace + 1;
    return parse_group(parser);
}

struct written_event *syntax_parse_list(struct arena *arena, const char *list, struct error *err)
{
    struct written_event *first = NULL;
    struct event_parser parser = {
        .arena = arena, .list = list, .at = list, .tail = &first, .err = err};

    do {
        if (!parse_item(&parser))
            return NULL;
    } while (take(&parser, ','));
    if (*parser.at) {
        malformed(&parser, *parser.at == '}' ? "a '}' closes no group" : "a ',' is missing");
        return NULL;
    }
    return first;
}

size_t syntax_name_length(const char *name)
{
    size_t length = strlen(name);

    for (const char *colon; (colon = memrchr(name, ':', length)) && colon > name;) {
        const size_t letters = strspn(colon + 1, MODIFIER_LETTERS);

        if (letters == 0 || colon + 1 + letters != name + length)
            break;
        length = (size_t)(colon - name);
    }
    return length;
}

bool syntax_apply_modifiers(const char *letters, struct perf_config *config, struct error *err)
{
    const char *stranger = letters + strspn(letters, MODIFIER_LETTERS ":");

    if (*stranger) {
        error_usage(err, "'%.40s' is not a modifier", letters + (*letters == ':'));
        return error_remedy(err, "the modifiers are " MODIFIER_LETTERS ", and their case matters");
    }
    if (strpbrk(letters, "ukh")) {
        config->exclude_user = !strchr(letters, 'u');
        config->exclude_kernel = !strchr(letters, 'k');
        config->exclude_hv = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "GH")) {
        config->exclude_guest = !strchr(letters, 'G');
        config->exclude_host = !strchr(letters, 'H');
    }
    if (strchr(letters, 'R')) {
        error_usage(err, "the modifier R asks for a retire latency, which is not a count");
        return error_remedy(err, "a formula takes it from the --event-list if Intel publishes it, "
                                 "or from --define EVENT:R=CYCLES");
    }
    config->exclude_idle |= strchr(letters, 'I') != NULL;
    config->precise_max |= strchr(letters, 'P') != NULL;
    config->pinned |= strchr(letters, 'D') != NULL;
    config->exclusive |= strchr(letters, 'e') != NULL;
    for (const char *p = letters; (p = strchr(p, 'p')); p++)
        if (++config->precise_ip > 3)
            return error_usage(err, "the highest precision is ppp");
    return true;
}

static bool scan_number(const char **cursor, uint64_t *out)
{
    char *end = NULL;

    if (!isdigit((unsigned char)**cursor))
        return false;
    errno = 0;
    *out = strtoull(*cursor, &end, strncasecmp(*cursor, "0x", 2) == 0 ? 16 : 10);
    *cursor = end;
    return errno == 0;
}

static uint32_t scan_access(const char **cursor)
{
    uint32_t access = 0;

    if (**cursor != ':' || strspn(*cursor + 1, "rwx") == 0)
        return HW_BREAKPOINT_RW;
    while (*++*cursor && strchr("rwx", **cursor))
        access |= **cursor == 'r'   ? HW_BREAKPOINT_R
                  : **cursor == 'w' ? HW_BREAKPOINT_W
                                    : HW_BREAKPOINT_X;
    return access;
}

/* x86 wants the size of a long for an instruction; the others, that of an instruction. */
static uint64_t default_length(uint32_t access)
{
#ifdef __aarch64__
    (void)access;
    return HW_BREAKPOINT_LEN_4;
#else
    return access == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
#endif
}

bool syntax_parse_breakpoint(const char *text, struct perf_config *out, const char **modifiers,
                             struct error *err)
{
    *out = (struct perf_config){.type = PERF_TYPE_BREAKPOINT};

    bool ok = scan_number(&text, &out->config1);
    if (ok && *text == '/') {
        text++;
        ok = scan_number(&text, &out->config2) && out->config2 > 0;
    }
    out->bp_type = scan_access(&text);
    if (!ok || (*text && *text != ':')) {
        error_usage(err, "malformed breakpoint");
        return error_remedy(err, "write mem:ADDRESS[/LENGTH][:rwx], as in mem:0x601040/8:w");
    }
    if ((out->bp_type & HW_BREAKPOINT_X) && out->bp_type != HW_BREAKPOINT_X)
        return error_usage(err, "a breakpoint watches execution (x) or data (r, w), not both");
    if (!out->config2)
        out->config2 = default_length(out->bp_type);
    *modifiers = text;
    return true;
}

bool name_fits_any(const char *name, const char *const *patterns, size_t count)
{
    return FIND(pattern, patterns, count, fnmatch(*pattern, name, FNM_CASEFOLD) == 0);
}
