/* perf's event syntax, taken apart without looking any name up.
 *
 *     list   = item {"," item}
 *     item   = event | [NAME] "{" event {"," event} "}" [":" modifiers]
 *     event  = NAME ["/" terms "/"] [[":"] modifiers]
 *
 * All that the parser returns lies in the caller's arena. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/base/arena.h"
#include "countertop/base/error.h"
#include "countertop/kernel/perf.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWebR"

enum {
    MAX_EVENT_TEXT = 1024 /* bytes in one event, with its terms */
};

struct term {
    const char *name;
    const char *value; /* NULL for a bare term */
};

struct term_list {
    struct term *items;
    size_t count;
};

struct written_event {
    const char *text; /* all of it */
    const char *head; /* up to the terms; without any, all of it, with its colons */
    bool has_terms;
    struct term_list terms;
    const char *modifiers;       /* after the terms */
    const char *group_modifiers; /* after the closing brace */
    const char *filter;          /* given beside the list; or NULL */
    size_t group;                /* from 1 within the list; 0 outside braces */
    struct written_event *next;
};

/* The first event of the list, or NULL with `err` set. */
struct written_event *syntax_parse_list(struct arena *arena, const char *list, struct error *err);

/* The length of a list's first item, which may be malformed. */
size_t syntax_item_length(const char *list);

/* What stands between the slashes. */
bool syntax_parse_terms(struct arena *arena, const char *text, struct term_list *out,
                        struct error *err);

/* The length of `name` without the modifiers at its end and their colons. */
size_t syntax_name_length(const char *name);

/* Adds modifiers to `config`, skipping colons. W is for the caller to find. */
bool syntax_apply_modifiers(const char *letters, struct perf_config *config, struct error *err);

/* Reads "ADDRESS[/LENGTH][:rwx][:modifiers]", which follows "mem:", up to the modifiers. */
bool syntax_parse_breakpoint(const char *text, struct perf_config *out, const char **modifiers,
                             struct error *err);

enum probe_kind {
    PROBE_NONE,
    PROBE_USER,
    PROBE_USER_RETURN,
    PROBE_KERNEL,
    PROBE_KERNEL_RETURN,
    PROBE_USDT,
};

struct written_probe {
    enum probe_kind kind;
    const char *file;     /* NULL in the kernel */
    const char *provider; /* of a USDT probe */
    const char *name;
    const char *modifiers;
};

enum probe_kind syntax_probe_kind(const char *event);
/* `head` must be a probe's. */
bool syntax_parse_probe(struct arena *arena, const char *head, struct written_probe *out,
                        struct error *err);

/* By shell patterns, in any case. */
bool name_fits_any(const char *name, const char *const *patterns, size_t count);
