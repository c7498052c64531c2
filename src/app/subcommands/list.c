/* countertop list: a line for each event, metric, set and study, with whether it works here.
 * Thousands of lines may share one reason, so the reasons follow as numbered notes. */
#include <fnmatch.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "app/choose.h"
#include "app/messages.h"
#include "app/subcommands/list_trial.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/string_pool.h"
#include "countertop/base/text.h"
#include "countertop/event/set.h"
#include "countertop/options/help.h"
#include "countertop/profile/study.h"

enum kind {
    KIND_EVENT,
    KIND_METRIC,
    KIND_GROUP,
    KIND_SET,
    KIND_STUDY,
    KIND_COUNT,
};

static const struct {
    const char *singular;
    const char *plural;
} kind_names[KIND_COUNT] = {{"event", "events"},
                            {"metric", "metrics"},
                            {"group", "groups"},
                            {"set", "sets"},
                            {"study", "studies"}};

static const char *const outcome_names[OUTCOME_COUNT] = {"yes",    "partly",       "unsupported",
                                                         "denied", "unauthorized", "busy"};

enum {
    MAX_NAME_WIDTH = 44,
    INDENT = 6,
};

struct item {
    enum kind kind;
    struct event_entry entry;
    const char *status;
};

struct list {
    const struct options *options;
    struct resolver *resolver;
    struct arena arena;
    VECTOR(struct item) items;
    VECTOR(struct error) notes;
};

static bool add_item(struct list *list, enum kind kind, const char *name, const char *description)
{
    const struct event_entry entry = {arena_strdup(&list->arena, name), kind_names[kind].singular,
                                      arena_strdup(&list->arena, description), ""};

    return !list->arena.failed && VECTOR_PUSH(&list->items, (struct item){kind, entry, ""});
}

static bool add_event(const struct event_entry *entry, void *context)
{
    struct list *list = context;

    return VECTOR_PUSH(&list->items, (struct item){KIND_EVENT, *entry, ""});
}

static bool add_set(const struct set_entry *entry, void *context)
{
    return add_item(context, KIND_SET, entry->name, entry->description);
}

static bool add_study(const struct set_entry *entry, void *context)
{
    return add_item(context, KIND_STUDY, entry->name, entry->description);
}

static bool add_metrics(struct list *list)
{
    size_t count = 0;
    const struct vendor_metric *metrics = resolver_metrics(list->resolver, &count);

    for (size_t i = 0; i < count; i++)
        if (!add_item(list, KIND_METRIC, metrics[i].name, metrics[i].description))
            return false;
    return true;
}

static bool add_groups(struct list *list)
{
    size_t count = 0;
    const struct vendor_metric *metrics = resolver_metrics(list->resolver, &count);
    struct string_pool seen = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        char *rest = arena_strdup(&list->arena, metrics[i].groups);

        for (const char *name; ok && (name = strsep(&rest, ";"));)
            if (*name && !string_pool_find(&seen, name))
                ok = string_pool_intern(&seen, name) &&
                     add_item(list, KIND_GROUP, name,
                              arena_printf(&list->arena, "%s and its like", metrics[i].name) ?: "");
    }
    string_pool_free(&seen);
    return ok && !list->arena.failed;
}

/* KIND_COUNT stands for every kind. */
static bool gather(struct list *list, enum kind only)
{
    const bool all = only == KIND_COUNT;

    return (!(all || only == KIND_EVENT) || resolver_each(list->resolver, add_event, list)) &&
           (!(all || only == KIND_METRIC) || add_metrics(list)) &&
           (!(all || only == KIND_GROUP) || add_groups(list)) &&
           (!(all || only == KIND_SET) || set_each(add_set, list)) &&
           (!(all || only == KIND_STUDY) || study_each(add_study, list));
}

static enum kind kind_called(const char *pattern)
{
    enum kind kind = KIND_EVENT;

    while (kind < KIND_COUNT && strcasecmp(pattern, kind_names[kind].plural) != 0)
        kind++;
    return kind;
}

static bool fits(const char *text, const char *pattern)
{
    return strpbrk(pattern, "*?[") ? fnmatch(pattern, text, FNM_CASEFOLD) == 0
                                   : strcasestr(text, pattern) != NULL;
}

static bool fits_name(const struct event_entry *entry, const char *pattern)
{
    return fits(entry->name, pattern) || (*entry->alias && fits(entry->alias, pattern)) ||
           strcasecmp(entry->source, pattern) == 0;
}

/* Descriptions are searched only if no name fits. */
static void keep_matches(struct list *list, const char *pattern)
{
    bool by_name = false;
    size_t kept = 0;

    VECTOR_FOR_EACH (item, &list->items)
        by_name |= fits_name(&item->entry, pattern);
    VECTOR_FOR_EACH (item, &list->items)
        if (by_name ? fits_name(&item->entry, pattern) : fits(item->entry.description, pattern))
            list->items.items[kept++] = *item;
    list->items.count = kept;
}

/* As with -m NAME. An event must be given, or the default set would come too. */
static bool select_metric(struct list *list, const char *name, struct scope *scope,
                          struct selection *out, struct error *err)
{
    const char *placeholder = "dummy";
    const struct options options = {.events = {&placeholder, 1, 1}, .metrics = {&name, 1, 1}};

    if (!choose_events(&options, list->resolver, scope, out, err))
        return false;
    if (out->events.count > 1)
        memmove(out->events.items, out->events.items + 1,
                --out->events.count * sizeof *out->events.items);
    return true;
}

static struct verdict try_counting(struct list *list, struct trials *trials,
                                   const struct item *item)
{
    const char *name = item->entry.name;
    struct scope scope = {0};
    struct selection selection = {0};
    struct verdict verdict = {.outcome = OUTCOME_UNSUPPORTED};
    struct error *err = &verdict.why;

    if (item->kind == KIND_METRIC || item->kind == KIND_GROUP
            ? select_metric(list, name, &scope, &selection, err)
        : item->kind == KIND_SET
            ? choose_set(name, list->options, list->resolver, &scope, &selection, err)
            : resolver_add(list->resolver, name, &selection, err))
        verdict = trials_run(trials, &selection, false);
    selection_free(&selection);
    scope_free(&scope);
    return verdict;
}

/* Like `record`, goes on to the study's next variant where the machine does not support one. */
static struct verdict try_study(struct list *list, struct trials *trials, const char *name)
{
    struct verdict verdict = {.outcome = OUTCOME_UNSUPPORTED};
    struct study *study = study_open(name, &verdict.why);

    for (bool fits = study; fits && verdict.outcome == OUTCOME_UNSUPPORTED;) {
        struct selection selection = {0};

        fits = study_next(study, list->resolver, &selection, &verdict.why);
        if (fits)
            verdict = trials_run(trials, &selection, true);
        selection_free(&selection);
    }
    study_close(study);
    return verdict;
}

/* From 1; 0 if memory ran out. */
static size_t note_number(struct list *list, const struct error *why)
{
    VECTOR_FOR_EACH (note, &list->notes)
        if (strcmp(note->cause, why->cause) == 0 && strcmp(note->remedy, why->remedy) == 0)
            return (size_t)(note - list->notes.items) + 1;
    return VECTOR_PUSH(&list->notes, *why) ? list->notes.count : 0;
}

static bool judge(struct list *list, struct trials *trials, struct item *item)
{
    const struct verdict verdict = item->kind == KIND_STUDY
                                       ? try_study(list, trials, item->entry.name)
                                       : try_counting(list, trials, item);

    item->status = outcome_names[verdict.outcome];
    if (verdict.outcome == OUTCOME_WORKS)
        return true;

    const size_t number = note_number(list, &verdict.why);
    item->status = arena_printf(&list->arena, "%s [%zu]", item->status, number);
    return number && item->status;
}

static void put_padded(struct buffer *out, const char *text, size_t width)
{
    const size_t start = out->length;

    text_escape(out, text, CHARSET_ASCII);
    buffer_fill(out, ' ', 2 + width - MIN(width, out->length - start));
}

struct widths {
    size_t name, source, status;
    size_t line;   /* SIZE_MAX unless it is a terminal's */
    bool one_line; /* cut a description that does not fit, instead of moving it below */
};

static void put_paragraph(struct buffer *out, const char *lead, const char *text)
{
    struct buffer escaped = {0};

    buffer_puts(&escaped, lead);
    text_escape(&escaped, text, CHARSET_ASCII);
    text_wrap(out, INDENT, HELP_WIDTH, buffer_text(&escaped));
    out->failed |= escaped.failed;
    buffer_free(&escaped);
}

static void end_line(struct buffer *out)
{
    while (!out->failed && out->length > 0 && out->data[out->length - 1] == ' ')
        buffer_set_length(out, out->length - 1);
    buffer_putc(out, '\n');
}

static void put_item(struct buffer *out, const struct item *item, const struct widths *widths)
{
    const size_t start = out->length;
    struct buffer about = {0};

    put_padded(out, item->entry.name, widths->name);
    put_padded(out, item->entry.source, widths->source);
    put_padded(out, item->status, widths->status);
    text_escape(&about, item->entry.description, CHARSET_ASCII);
    if (*item->entry.alias)
        buffer_printf(&about, " (also %s)", item->entry.alias);

    const size_t room = widths->line - MIN(widths->line, out->length - start);
    if (about.length <= room)
        buffer_puts(out, buffer_text(&about));
    else if (widths->one_line && room > strlen("..."))
        buffer_printf(out, "%.*s...", (int)(room - strlen("...")), about.data);
    end_line(out);
    if (about.length > room && !widths->one_line)
        text_wrap(out, INDENT, HELP_WIDTH, about.data);
    out->failed |= about.failed;
    buffer_free(&about);
}

/* On a terminal, a long list keeps to one line an item; a short one has room to say all. */
static struct widths measure(const struct list *list, const struct item *heading)
{
    struct winsize size = {0};
    struct widths widths = {strlen(heading->entry.name), strlen(heading->entry.source),
                            strlen(heading->status), SIZE_MAX, false};

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        widths.line = size.ws_col;
        widths.one_line = list->items.count > size.ws_row;
    }
    VECTOR_FOR_EACH (item, &list->items) {
        widths.name = MAX(widths.name, MIN(strlen(item->entry.name), MAX_NAME_WIDTH));
        widths.source = MAX(widths.source, strlen(item->entry.source));
        widths.status = MAX(widths.status, strlen(item->status));
    }
    if (widths.one_line)
        widths.name = MIN(widths.name, widths.line / 3);
    return widths;
}

static void put_table(struct buffer *out, const struct list *list)
{
    const struct item heading = {.entry = {"NAME", "SOURCE", "ABOUT", ""}, .status = "WORKS"};
    const struct widths widths = measure(list, &heading);

    put_item(out, &heading, &widths);
    VECTOR_FOR_EACH (item, &list->items)
        put_item(out, item, &widths);
    if (list->notes.count > 0)
        buffer_putc(out, '\n');
    for (size_t i = 0; i < list->notes.count; i++) {
        buffer_printf(out, "[%zu]", i + 1);
        put_paragraph(out, "", list->notes.items[i].cause);
        if (*list->notes.items[i].remedy)
            put_paragraph(out, "fix: ", list->notes.items[i].remedy);
    }
}

static void put_names(struct buffer *out, const struct list *list)
{
    VECTOR_FOR_EACH (item, &list->items) {
        text_escape(out, item->entry.name, CHARSET_UTF8);
        buffer_printf(out, "\n%s%s", item->entry.alias, *item->entry.alias ? "\n" : "");
    }
}

/* Their absence would otherwise look as if the kernel had none. */
static void warn_of_hidden_tracepoints(struct resolver *resolver)
{
    const struct error *why = resolver_tracefs_error(resolver);

    if (why)
        report_warning("tracepoints are left out: %s; %s", why->cause, why->remedy);
}

static bool write_list(struct list *list, const char *pattern, struct buffer *out,
                       struct error *err)
{
    const bool names = list->options->names;
    const enum kind named_kind = kind_called(pattern);
    struct trials trials;

    if (!gather(list, names && named_kind == KIND_COUNT ? KIND_EVENT : named_kind))
        return error_no_memory(err);
    if (named_kind == KIND_COUNT)
        keep_matches(list, pattern);
    if (names) {
        put_names(out, list);
        return true;
    }
    if (named_kind == KIND_EVENT || !*pattern ||
        (named_kind == KIND_COUNT && list->items.count == 0))
        warn_of_hidden_tracepoints(list->resolver);
    if (list->items.count == 0) {
        error_fail(err, "nothing matches '%.200s'", pattern);
        return !list->options->event_list &&
               error_remedy(err, "--event-list adds a vendor's events and metrics");
    }
    if (!trials_prepare(&trials, err))
        return false;
    VECTOR_FOR_EACH (item, &list->items)
        if (!judge(list, &trials, item))
            return error_no_memory(err);
    put_table(out, list);
    return true;
}

int list_main(const struct options *options)
{
    struct error err;
    struct buffer out = {0};
    struct list list = {.options = options, .resolver = resolver_open(options->event_list, &err)};
    const char *pattern = options->operands.count > 0 ? options->operands.items[0] : "";
    const int status = list.resolver && write_list(&list, pattern, &out, &err)
                           ? print_and_free(&out)
                           : report_error(&err);

    VECTOR_FREE(&list.items);
    VECTOR_FREE(&list.notes);
    arena_free(&list.arena);
    resolver_close(list.resolver);
    return status;
}
