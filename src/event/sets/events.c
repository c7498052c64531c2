/* An [events] section of a set. */
#include <errno.h>
#include <fnmatch.h>

#include "countertop/base/clock.h"
#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "countertop/kernel/sysfs.h"
#include "event/sets/apply.h"

enum {
    MAX_REQUESTS = 2 * MAX_EVENTS /* including those that are left out */
};

/* What a section says about all its events. */
struct block {
    struct application *application;
    const struct ini_section *section;
    const char *title;
    const char *family;
    const char *remedy;
    uint32_t group;
    uint64_t least_running_ns;
    bool hidden;
    bool keep;
    bool filtered;
    bool asks_authorization;
    bool authorized;
};

/* The resolver encodes generic events even then, and leaves it to the kernel to refuse them. */
static bool lacks_its_pmu(const struct builder *builder, const struct event_spec *event)
{
    return event->encoding_count && strcmp(event->encodings[0].pmu, "cpu") == 0 &&
           !pmu_next(&builder->resolver->pmus, "cpu", NULL);
}

void set_take_stock(struct application *application, const struct event_spec *event)
{
    struct error *obstacle = &application->obstacle;
    const bool no_pmu = lacks_its_pmu(application->builder, event);

    application->has_encodings |= event->encoding_count > 0;
    if (event->state != EVENT_UNSUPPORTED && !no_pmu) {
        application->has_counters = true;
    } else if (!*obstacle->cause) {
        error_fail(obstacle, "%s", no_pmu ? "no hardware PMU" : event->reason);
        error_remedy(obstacle, "%s", event->remedy);
    }
}

void set_drop(struct application *application, const char *name, const struct error *why)
{
    buffer_printf(&application->dropped, "%s%s", application->dropped.length ? ", " : "", name);
    if (!*application->obstacle.cause)
        application->obstacle = *why;
}

static uint64_t integer_of(const struct ini_section *section, const char *key)
{
    uint64_t number;

    return number_parse(ini_value(section, key), &number) ? number : 0;
}

/* `counter_sets` are bits of IBM Z's authorization mask. */
static bool is_authorized(uint64_t counter_sets)
{
    struct counter_facility facility;

    return counter_facility_read(&facility) && !(counter_sets & ~(uint64_t)facility.authorization);
}

static bool find_group(struct application *application, const char *name, uint32_t *out)
{
    VECTOR_FOR_EACH (group, &application->groups)
        if (ini_is(group->name, name)) {
            *out = group->number;
            return true;
        }
    *out = ++application->builder->selection->last_group;
    return VECTOR_PUSH(&application->groups, (struct named_group){name, *out});
}

static bool read_block(struct block *block, struct error *err)
{
    const struct ini_section *section = block->section;
    struct builder *builder = block->application->builder;
    struct arena *arena = &builder->selection->arena;
    const uint64_t authorization = integer_of(section, "authorization");
    const char *group = ini_value(section, "group");

    block->title = arena_strdup(arena, ini_value(section, "title"));
    block->family = arena_strdup(arena, ini_value(section, "family"));
    block->remedy = arena_strdup(arena, ini_value(section, "remedy"));
    block->least_running_ns = integer_of(section, "least-running-ms") * NS_PER_MS;
    block->asks_authorization = authorization != 0;
    block->authorized = !authorization || is_authorized(authorization);
    if (arena->failed || (*group && !find_group(block->application, group, &block->group)))
        return error_no_memory(err);
    return builder_test(builder, section, "hidden", false, &block->hidden, err) &&
           builder_test(builder, section, "keep", false, &block->keep, err) &&
           builder_test(builder, section, "filtered", false, &block->filtered, err);
}

static bool add_event(const struct block *block, struct event_spec event, struct error *err)
{
    struct application *application = block->application;
    struct builder *builder = application->builder;

    event.label.title = *block->title ? block->title : event.label.title;
    event.label.family = block->family;
    event.label.hidden = block->hidden;
    event.optional = !block->keep;
    event.group = block->group ? block->group : event.group;
    event.least_running_ns = block->least_running_ns;
    if (block->asks_authorization && event.state != EVENT_UNSUPPORTED) {
        event.state = block->authorized ? EVENT_ENABLED : EVENT_UNAUTHORIZED;
        event.reason = block->authorized ? "" : "this partition may not use its counter set";
        event.remedy = block->authorized ? "" : block->remedy;
    }
    if (event.label.shared && !set_confine(application, &event, block->filtered, err))
        return false;
    set_take_stock(application, &event);

    const struct event_spec *placed = builder_place(builder, &event, err);
    if (!placed)
        return false;

    const struct named_text alias = {.name = event.label.name, .text = placed->label.name};
    return VECTOR_PUSH(&builder->aliases, alias) || error_no_memory(err);
}

/* `err` says why the resolver does not know the event. */
static bool add_missing(const struct block *block, const char *name, const char *list,
                        struct error *err)
{
    if (!block->keep) {
        set_drop(block->application, name, err);
        return true;
    }

    const struct event_spec event = {
        .label = {.name = name, .title = "", .unit = "", .scale = 1},
        .remedy = "",
        .state = EVENT_UNSUPPORTED,
        .reason = arena_printf(&block->application->builder->selection->arena,
                               "this machine has no %s", list),
    };
    return event.reason ? add_event(block, event, err) : error_no_memory(err);
}

static bool rename_event(struct selection *resolved, const char *name, struct error *err)
{
    const size_t count = resolved->events.count;

    /* A topdown event comes after the one that must lead it. */
    if (count != 1 && !(count == 2 && resolved->events.items[0].must_lead))
        return error_usage(err, "'%s' can name only one event", name);
    resolved->events.items[count - 1].label.name = name;
    resolved->events.items[count - 1].label.title = "";
    return true;
}

/* `name` is empty, or the name for the one event of `list`. */
static bool add_list(const struct block *block, const char *name, const char *list,
                     struct error *err)
{
    AUTO(selection_free) struct selection resolved = {0};

    if (++block->application->requests > MAX_REQUESTS)
        return error_usage(err, "a set may ask for at most %d events", MAX_REQUESTS);

    bool added = builder_resolve(block->application->builder, list, &resolved, err);

    if (!added && err->errnum == ENOENT)
        added = add_missing(block, *name ? name : list, list, err);
    else if (added && *name)
        added = rename_event(&resolved, name, err);
    VECTOR_FOR_EACH (event, &resolved.events)
        added = added && add_event(block, *event, err);
    return added;
}

/* One at a time, so that an event that this machine lacks does not take the others with it. */
static bool add_items(const struct block *block, const char *list, struct error *err)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = syntax_item_length(list);

        char *item = arena_strndup(&block->application->builder->arena, list, length);
        if (!(item ? add_list(block, "", text_trim(item), err) : error_no_memory(err)))
            return false;
    }
    return true;
}

static bool is_excepted(const struct ini_section *section, const char *alias)
{
    return VECTOR_FIND(entry, &section->entries,
                       ini_is(entry->key, "except") &&
                           fnmatch(entry->value, alias, FNM_CASEFOLD) == 0);
}

/* Each event that sysfs lists for a PMU, as FAMILY.EVENT. */
static bool add_every(const struct block *block, const char *pmu, struct error *err)
{
    struct arena *arena = &block->application->builder->arena;
    const struct name_list aliases = sysfs_list(arena, SYSFS_PMUS "/%s/events", pmu);
    const char *family = *block->family ? block->family : pmu;
    const char *modifiers = ini_value(block->section, "modifiers");

    if (arena->failed)
        return error_no_memory(err);
    if (!aliases.count) {
        error_usage(err, "sysfs lists no events for a PMU '%s'", pmu);
        return add_missing(block, family, pmu, err);
    }
    for (size_t i = 0; i < aliases.count; i++) {
        const char *alias = aliases.names[i];

        /* NAME.scale and its like describe an event. */
        if (strchr(alias, '.') || is_excepted(block->section, alias))
            continue;

        const char *name = arena_printf(arena, "%s.%s", family, alias);
        const char *event = arena_printf(arena, "%s/%s/%s", pmu, alias, modifiers);
        if (!(name && event ? add_list(block, name, event, err) : error_no_memory(err)))
            return false;
    }
    return true;
}

static bool add_entry(const struct block *block, const struct ini_entry *entry, struct error *err)
{
    if (ini_is(entry->key, "every"))
        return add_every(block, entry->value, err);
    if (!ini_is(entry->key, "event"))
        return true;
    return *entry->name ? add_list(block, entry->name, entry->value, err)
                        : add_items(block, entry->value, err);
}

bool set_add_events(struct application *application, const struct ini_section *section,
                    struct error *err)
{
    struct block block = {.application = application, .section = section};

    if (!read_block(&block, err))
        return false;
    VECTOR_FOR_EACH (entry, &section->entries)
        if (!add_entry(&block, entry, err))
            return ini_blame(section, entry->line, err);
    return true;
}
