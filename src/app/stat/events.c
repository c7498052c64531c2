#include "app/stat/events.h"

#include <stdio.h>
#include <strings.h>

#include "countertop/event/set_builder.h"

#define USUAL_EVENTS                                                                               \
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

static const char *const detailed_events[] = {
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

/* Each is added where both of its events are counted. */
static const struct {
    const char *name;
    const char *part;
    const char *whole;
    const char *unit;
} ratios[] = {
    {"GHz", "cycles", "task-clock", ""},
    {"ipc", "instructions", "cycles", ""},
    {"frontend-idle", "stalled-cycles-frontend", "cycles", "%"},
    {"backend-idle", "stalled-cycles-backend", "cycles", "%"},
    {"branch-miss-rate", "branch-misses", "branches", "%"},
    {"cache-miss-rate", "cache-misses", "cache-references", "%"},
    {"L1-dcache-miss-rate", "L1-dcache-load-misses", "L1-dcache-loads", "%"},
    {"L1-icache-miss-rate", "L1-icache-load-misses", "L1-icache-loads", "%"},
    {"LLC-miss-rate", "LLC-load-misses", "LLC-loads", "%"},
    {"dTLB-miss-rate", "dTLB-load-misses", "dTLB-loads", "%"},
    {"iTLB-miss-rate", "iTLB-load-misses", "iTLB-loads", "%"},
};

/* What -M knows without a vendor's list. */
static const struct {
    const char *name;
    const char *metric;
} own_metrics[] = {
    {"IPC", "IPC=instructions/cycles"},
    {"CPI", "CPI=cycles/instructions"},
};

struct wishes {
    struct options options; /* borrows all but its three lists */
    struct arena arena;
};

static void wish(struct wishes *wishes, text_list *list, const char *item)
{
    if (item && !VECTOR_PUSH(list, item))
        wishes->arena.failed = true;
}

static void wish_all(struct wishes *wishes, text_list *list, const text_list *items)
{
    VECTOR_FOR_EACH (item, items)
        wish(wishes, list, *item);
}

static void wish_metric(struct wishes *wishes, const char *name)
{
    struct options *options = &wishes->options;

    for (size_t i = 0; i < COUNT_OF(own_metrics) && !options->event_list; i++) {
        if (strcasecmp(name, own_metrics[i].name) == 0) {
            wish(wishes, &options->metrics, own_metrics[i].metric);
            return;
        }
    }
    wish(wishes, &options->metrics, name);
}

static void make_wishes(struct wishes *wishes, const struct options *given, enum scope_kind scope)
{
    struct options *options = &wishes->options;

    options->events = options->sets = options->metrics = (text_list){0};
    if (given->stat.null)
        return;
    if (!given->events.count && !given->sets.count && !given->stat.metrics.count &&
        !given->stat.topdown)
        wish(wishes, &options->events,
             scope == SCOPE_SYSTEM ? "cpu-clock," USUAL_EVENTS : "task-clock," USUAL_EVENTS);
    wish_all(wishes, &options->events, &given->events);
    for (size_t i = 0; i < MIN(given->stat.detail, COUNT_OF(detailed_events)); i++)
        wish(wishes, &options->events, detailed_events[i]);
    wish_all(wishes, &options->sets, &given->sets);
    wish(wishes, &options->sets, given->stat.topdown ? "topdown" : NULL);
    wish_all(wishes, &options->metrics, &given->metrics);
    VECTOR_FOR_EACH (list, &given->stat.metrics) {
        char *rest = arena_strdup(&wishes->arena, *list);

        for (const char *name; rest && (name = strsep(&rest, ","));)
            wish_metric(wishes, name);
    }
}

static const struct event_spec *find_counted(const struct selection *selection, const char *name,
                                             const char *modifier)
{
    char full[64];

    snprintf(full, sizeof full, "%s%s", name, modifier);

    const struct event_spec *event = selection_find(selection, full).event;
    return event && event->state == EVENT_ENABLED && !event->label.hidden ? event : NULL;
}

static void put_formula_name(struct buffer *out, const char *name)
{
    for (; *name; name++)
        buffer_printf(out, "%s%c", strchr("-:#", *name) ? "\\" : "", *name);
}

static bool add_ratio(struct builder *builder, struct selection *selection, size_t row,
                      const char *modifier, struct error *err)
{
    const struct event_spec *part = find_counted(selection, ratios[row].part, modifier);
    const struct event_spec *whole = find_counted(selection, ratios[row].whole, modifier);
    struct buffer request = {0};

    if (!part || !whole || selection_find(selection, ratios[row].name).metric)
        return true;
    buffer_printf(&request, "%s=", ratios[row].name);
    put_formula_name(&request, part->label.name);
    buffer_putc(&request, '/');
    put_formula_name(&request, whole->label.name);
    buffer_puts(&request, *ratios[row].unit ? "*100" : "");

    const bool ok =
        request.failed ? error_no_memory(err) : builder_add_metric(builder, request.data, err);
    if (ok) {
        struct metric_spec *metric = &selection->metrics.items[selection->metrics.count - 1];

        metric->label.unit = ratios[row].unit;
        metric->optional = true;
    }
    buffer_free(&request);
    return ok;
}

static bool add_ratios(struct resolver *resolver, struct scope *scope, struct selection *selection,
                       struct error *err)
{
    static const char *const modifiers[] = {"", ":u", ":k"};
    struct builder *builder = builder_open(resolver, selection, scope, err);
    bool ok = builder;

    for (size_t row = 0; ok && row < COUNT_OF(ratios); row++)
        for (size_t i = 0; ok && i < COUNT_OF(modifiers); i++)
            ok = add_ratio(builder, selection, row, modifiers[i], err);
    builder_close(builder);
    return ok;
}

static void limit_mode(struct selection *selection, const struct stat_options *options)
{
    VECTOR_FOR_EACH (event, &selection->events) {
        for (size_t i = 0; i < event->encoding_count; i++) {
            struct perf_config *config = &event->encodings[i].config;

            if (event->encodings[i].role == PMU_SHARED || perf_is_clock(config))
                continue;
            config->exclude_kernel = options->all_user;
            config->exclude_user = options->all_kernel;
            config->exclude_hv = true;
        }
    }
}

/* Like perf, run the command and give its times even if no event that was named can be counted. */
static bool add_standby(struct resolver *resolver, struct selection *selection, struct error *err)
{
    if (selection_find(selection, "task-clock").event ||
        selection_find(selection, "cpu-clock").event)
        return true;
    if (!resolver_add(resolver, "task-clock", selection, err))
        return false;
    selection->events.items[selection->events.count - 1].label.hidden = true;
    return true;
}

bool stat_choose_events(const struct options *options, struct resolver *resolver,
                        struct scope *scope, struct selection *out, struct error *err)
{
    struct wishes wishes = {.options = *options};

    make_wishes(&wishes, options, scope->kind);

    const bool ok = (!wishes.arena.failed || error_no_memory(err)) &&
                    choose_events(&wishes.options, resolver, scope, out, err) &&
                    add_ratios(resolver, scope, out, err) && add_standby(resolver, out, err);
    if (ok && (options->stat.all_user || options->stat.all_kernel))
        limit_mode(out, &options->stat);
    VECTOR_FREE(&wishes.options.events);
    VECTOR_FREE(&wishes.options.sets);
    VECTOR_FREE(&wishes.options.metrics);
    arena_free(&wishes.arena);
    return ok;
}
