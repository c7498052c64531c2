#include "app/choose.h"

#include <strings.h>

#include "countertop/event/set.h"
#include "countertop/event/set_builder.h"
#include "countertop/options/config.h"

#define DEFAULT_SET "default"

static bool blame(const struct options *options, const char *key, const char *value,
                  struct error *err)
{
    const unsigned line = err->kind == ERROR_USAGE ? config_line_of(options, key, value) : 0;

    return line && error_context(err, "%s:%u", options->config, line);
}

static bool define_all(struct builder *builder, const struct options *options, struct error *err)
{
    VECTOR_FOR_EACH (definition, &options->defines)
        if (!builder_define(builder, *definition, err))
            return blame(options, "define", *definition, err);
    return true;
}

static bool add_set(struct builder *builder, const struct options *options, const char *name,
                    struct error *err)
{
    return builder_add_set(builder, name, options->subcommand != SUBCOMMAND_ENCODE, err);
}

static bool is_repeat(const text_list *list, const char *const *item)
{
    return VECTOR_FIND(first, list, strcasecmp(*first, *item) == 0) != item;
}

static bool add_list(const struct options *options, struct resolver *resolver, const char *list,
                     struct selection *out, struct error *err)
{
    AUTO(arena_free) struct arena arena = {0};
    const char *filter = NULL;

    for (size_t i = 0; i < options->filtered_events.count; i++)
        if (options->filtered_events.items[i] == list)
            filter = filter_join(&arena, filter, options->event_filters.items[i]);

    return arena.failed ? error_no_memory(err)
                        : resolver_add_filtered(resolver, list, filter, out, err);
}

static bool add_events(const struct options *options, struct resolver *resolver,
                       struct selection *out, struct error *err)
{
    VECTOR_FOR_EACH (list, &options->events)
        if (!add_list(options, resolver, *list, out, err))
            return blame(options, "events", *list, err);
    return true;
}

static bool add_sets_and_metrics(struct builder *builder, const struct options *options,
                                 struct error *err)
{
    VECTOR_FOR_EACH (name, &options->sets)
        if (!is_repeat(&options->sets, name) && !add_set(builder, options, *name, err))
            return blame(options, "set", *name, err);
    if (!options->events.count && !options->sets.count && options->subcommand != SUBCOMMAND_STAT &&
        !add_set(builder, options, DEFAULT_SET, err))
        return false;
    VECTOR_FOR_EACH (metric, &options->metrics)
        if (!builder_add_metric(builder, *metric, err))
            return blame(options, "metric", *metric, err);
    return true;
}

/* A misspelt constant would otherwise leave the default in force without a word. The configuration
 * file, though, may well define some for other sets. */
static bool note_unused(struct builder *builder, const struct options *options, struct error *err)
{
    for (size_t i = 0; i < options->defines.count; i++)
        if (!config_line_of(options, "define", options->defines.items[i]) &&
            !builder_note_if_unused(builder, i, err))
            return false;
    return true;
}

/* Only so many events are split by thread, and those that order the threads must be among them. */
static void favour_sorted(struct selection *selection, const char *column)
{
    const struct selected sorted = selection_find(selection, column);

    if (sorted.event)
        sorted.event->split_first = true;
    for (size_t i = 0; sorted.metric && i < sorted.metric->input_count; i++)
        favour_sorted(selection, sorted.metric->inputs[i]);
}

bool choose_events(const struct options *options, struct resolver *resolver, struct scope *scope,
                   struct selection *out, struct error *err)
{
    resolver_aim(resolver, scope);

    struct builder *builder = builder_open(resolver, out, scope, err);
    const bool chosen =
        builder && define_all(builder, options, err) && add_events(options, resolver, out, err) &&
        add_sets_and_metrics(builder, options, err) && note_unused(builder, options, err);

    if (chosen && options->sort)
        favour_sorted(out, options->sort);
    builder_close(builder);
    return chosen;
}

bool choose_set(const char *name, const struct options *options, struct resolver *resolver,
                struct scope *scope, struct selection *out, struct error *err)
{
    /* The name may come from a socket's client, who must not get to read files through errors. */
    if (set_is_path(name))
        return error_usage(err, "a set's path can be given only at the start, with --set");

    struct builder *builder = builder_open(resolver, out, scope, err);
    const bool chosen =
        builder && define_all(builder, options, err) && add_set(builder, options, name, err);

    builder_close(builder);
    return chosen;
}

bool choose_tree(const char *open, const struct options *options, struct resolver *resolver,
                 struct selection *out, struct error *err)
{
    struct builder *builder = builder_open(resolver, out, NULL, err);
    const bool chosen =
        builder && define_all(builder, options, err) && builder_add_tree(builder, open, err);

    builder_close(builder);
    return chosen;
}

bool scope_from_options(const struct options *options, struct scope *out, struct error *err)
{
    const struct scope_request request = {
        .cpus = options->cpus,
        .pids = options->pids,
        .tids = options->tids,
        .cgroup = options->cgroup,
        .all = options->all,
        .command = options->command,
    };

    return scope_resolve(&request, out, err);
}
