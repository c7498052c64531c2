#include "event/sets/builder.h"

#include <errno.h>
#include <strings.h>

#include "countertop/base/text.h"

enum {
    /* Only resolver_add() tells an unknown event from an unsupported one, but each time that it
     * fails it searches all names for a similar one. */
    PATIENT_PROBES = 256
};

struct builder *builder_open(struct resolver *resolver, struct selection *selection,
                             struct scope *scope, struct error *err)
{
    struct builder *builder = allocate_or_fail(sizeof *builder, err);

    if (builder)
        *builder = (struct builder){resolver, selection, scope,
                                    .probes = HASHMAP_OF(const char *, struct probe)};
    return builder;
}

void builder_close(struct builder *builder)
{
    if (!builder)
        return;
    VECTOR_FREE(&builder->defines);
    VECTOR_FREE(&builder->set_defines);
    VECTOR_FREE(&builder->aliases);
    hashmap_free(&builder->probes);
    string_pool_free(&builder->probed);
    ini_free(&builder->meanings);
    arena_free(&builder->arena);
    free(builder);
}

struct named_text *named_text_find(const named_texts *list, const char *name)
{
    for (size_t i = list->count; i--;)
        if (strcasecmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

bool list_has_word(const char *list, char separator, const char *word)
{
    for (const char *end; *list; list = end + (*end != '\0')) {
        end = strchrnul(list, separator);
        if (*word && (size_t)(end - list) == strlen(word) &&
            strncasecmp(list, word, strlen(word)) == 0)
            return true;
    }
    return false;
}

static bool check_formula(struct builder *builder, const char *text, struct error *err)
{
    AUTO(vector_free) step_list steps = {0};
    return formula_parse(text, NULL, &builder->arena, &steps, err);
}

bool builder_define(struct builder *builder, const char *text, struct error *err)
{
    const size_t length = strcspn(text, "=");
    char *name = arena_strndup(&builder->arena, text, length);

    if (!name)
        return error_no_memory(err);
    name = text_trim(name + (*name == '#'));
    if (!*name || !text[length])
        return error_usage(err, "expected NAME=VALUE to define, not '%s'", text);
    if (builder->defines.count == MAX_EVENTS)
        return error_usage(err, "at most %d names may be defined", MAX_EVENTS);

    const struct named_text definition = {.name = name, .text = text + length + 1};
    if (!check_formula(builder, definition.text, err))
        return error_context(err, "the definition of '%s'", name);
    return VECTOR_PUSH(&builder->defines, definition) || error_no_memory(err);
}

bool builder_note(struct builder *builder, struct error *err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *note = arena_vprintf(&builder->selection->arena, format, arguments);
    va_end(arguments);
    return (note && VECTOR_PUSH(&builder->selection->notes, note)) || error_no_memory(err);
}

bool builder_note_if_unused(struct builder *builder, size_t index, struct error *err)
{
    const struct named_text *definition = &builder->defines.items[index];

    return definition->used || definition != named_text_find(&builder->defines, definition->name) ||
           builder_note(builder, err, "no formula here uses the definition of '%s'",
                        definition->name);
}

struct event_spec *builder_find_event(const struct builder *builder, const char *name)
{
    return VECTOR_FIND(event, &builder->selection->events, strcmp(event->label.name, name) == 0);
}

struct metric_spec *builder_find_metric(const struct builder *builder, const char *name)
{
    struct metric_spec *found = NULL;

    VECTOR_FOR_EACH (metric, &builder->selection->metrics)
        if (strcmp(metric->label.name, name) == 0 ||
            (!found && strcasecmp(metric->label.name, name) == 0))
            found = metric;
    return found;
}

static struct probe describe(const struct event_spec *event)
{
    return (struct probe){
        .known = true,
        .sources = event->label.figure ? 1 : event->encoding_count,
        .scale = event->label.scale == 0 ? 1 : event->label.scale,
    };
}

static struct probe try_resolving(struct builder *builder, const char *name)
{
    AUTO(selection_free) struct selection trial = {0};
    struct probe probe = {0};
    struct error err;

    if (builder->failed_probes >= PATIENT_PROBES && !resolver_has(builder->resolver, name))
        return probe;
    if (resolver_add(builder->resolver, name, &trial, &err)) {
        probe = describe(&trial.events.items[trial.events.count - 1]); /* after any leader */
    } else {
        builder->arena.failed |= err.errnum == ENOMEM;
        builder->failed_probes++;
    }
    return probe;
}

struct probe builder_probe(struct builder *builder, const char *name)
{
    const struct event_spec *selected = builder_find_event(builder, name);

    if (selected)
        return describe(selected);

    const char *key = string_pool_intern(&builder->probed, name);
    bool added;
    struct probe *probe = key ? hashmap_put(&builder->probes, (const void *)&key, &added) : NULL;
    if (!probe) {
        builder->arena.failed = true;
        return (struct probe){0};
    }
    if (added)
        *probe = try_resolving(builder, name);
    return *probe;
}

bool builder_resolve(struct builder *builder, const char *list, struct selection *out,
                     struct error *err)
{
    struct selection *selection = builder->selection;

    *out = (struct selection){.arena = selection->arena, .last_group = selection->last_group};

    const bool resolved = resolver_add(builder->resolver, list, out, err);
    selection->arena = out->arena;
    selection->last_group = out->last_group;
    out->arena = (struct arena){0};
    return resolved;
}

static bool same_counter(const struct event_spec *a, const struct event_spec *b)
{
    if (a->encoding_count != b->encoding_count || a->state != b->state ||
        a->label.figure != b->label.figure)
        return false;
    for (size_t i = 0; i < a->encoding_count; i++)
        if (a->encodings[i].within != b->encodings[i].within ||
            strcmp(a->encodings[i].pmu, b->encodings[i].pmu) != 0 ||
            !perf_same_event(&a->encodings[i].config, &b->encodings[i].config))
            return false;
    return true;
}

struct event_spec *builder_find_counter(const struct builder *builder,
                                        const struct event_spec *event)
{
    return VECTOR_FIND(other, &builder->selection->events,
                       (event->encoding_count || event->label.figure) &&
                           same_counter(other, event));
}

/* A member of a group is needed in that group, even if the selection has its like elsewhere. */
static struct event_spec *find_twin(const struct builder *builder, const struct event_spec *event)
{
    struct event_spec *namesake = builder_find_event(builder, event->label.name);

    return namesake && !event->group && same_counter(namesake, event) ? namesake : NULL;
}

struct event_spec *builder_place(struct builder *builder, const struct event_spec *event,
                                 struct error *err)
{
    struct selection *selection = builder->selection;
    struct event_spec *twin = find_twin(builder, event);
    struct event_spec placed = *event;

    if (twin) {
        twin->label.hidden &= event->label.hidden;
        return twin;
    }
    if (selection->events.count >= MAX_EVENTS) {
        error_usage(err, "at most %d events can be counted at once", MAX_EVENTS);
        return NULL;
    }
    placed.label.name = schema_copy_text(&selection->arena, event->label.name);
    selection_number_repeat(selection, &placed.label, &selection->arena);
    if (selection->arena.failed || !VECTOR_PUSH(&selection->events, placed)) {
        error_no_memory(err);
        return NULL;
    }
    return &selection->events.items[selection->events.count - 1];
}
