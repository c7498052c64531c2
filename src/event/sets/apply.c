/* Walks a set's sections in order, and says what this machine lacks of it. */
#include "event/sets/apply.h"

#include <errno.h>

#include "countertop/base/number.h"

static bool add_metric(struct application *application, const struct ini_section *section,
                       struct error *err)
{
    struct metric_label label = {
        .name = section->name,
        .title = ini_value(section, "title"),
        .formula = ini_value(section, "formula"),
        .unit = ini_value(section, "unit"),
    };
    bool wanted;

    if (!number_parse_real(ini_value(section, "scale"), &label.scale))
        label.scale = 1;
    if (!builder_test(application->builder, section, "model", false, &label.model, err) ||
        !builder_test(application->builder, section, "sums-core-types", false,
                      &label.sums_core_types, err) ||
        !builder_read_node(application->builder, section, &label, &wanted, err))
        return false;
    if (!wanted || builder_place_metric(application->builder, &label, "", true, err))
        return true;
    if (err->errnum != ENOENT)
        return ini_blame(section, ini_find(section, "formula")->line, err);
    set_drop(application, label.name, err);
    return true;
}

static bool add_section(struct application *application, const struct ini_section *section,
                        struct error *err)
{
    const bool is_metric = ini_is(section->kind, "metric");
    bool wanted;

    if (!is_metric && !ini_is(section->kind, "events"))
        return true;
    if (!builder_test(application->builder, section, "when", true, &wanted, err))
        return false;
    return !wanted || (is_metric ? add_metric : set_add_events)(application, section, err);
}

static bool read_defines(struct builder *builder, const struct ini_section *section,
                         struct error *err)
{
    VECTOR_FOR_EACH (entry, &section->entries)
        if (!VECTOR_PUSH(&builder->set_defines,
                         (struct named_text){entry->key, entry->value, false}))
            return error_no_memory(err);
    return true;
}

static bool refuse(const struct application *application, struct error *err)
{
    const struct error *obstacle = &application->obstacle;
    const char *needs = set_property(application->set, "needs");

    if (*needs)
        return error_fail(err, "set '%s' needs %s", application->name, needs);
    error_fail(err, "set '%s' has nothing to count here%s%s", application->name,
               *obstacle->cause ? ": " : "", obstacle->cause);
    return error_remedy(err, "%s", obstacle->remedy);
}

static bool check_obstacle(const struct application *application, const struct ini_section *section,
                           struct error *err)
{
    bool stands;

    return builder_test(application->builder, section, "when", true, &stands, err) &&
           (!stands ||
            error_fail(err, "set '%s' needs %s", application->name, ini_value(section, "needs")));
}

static bool prepare(struct application *application, struct error *err)
{
    struct builder *builder = application->builder;
    bool fits = true;
    bool whole_sockets = false;

    VECTOR_FOR_EACH (section, &application->set->sections)
        if (ini_is(section->kind, "define") && !read_defines(builder, section, err))
            return false;
    VECTOR_FOR_EACH (section, &application->set->sections)
        if (ini_is(section->kind, "set") &&
            (!builder_test(builder, section, "when", fits, &fits, err) ||
             !builder_test(builder, section, "whole-sockets", whole_sockets, &whole_sockets, err)))
            return false;
    VECTOR_FOR_EACH (section, &application->set->sections)
        if (!fits && ini_is(section->kind, "obstacle") &&
            !check_obstacle(application, section, err))
            return false;
    return fits ? set_plan_cpus(application, whole_sockets, err) : refuse(application, err);
}

/* A metric may bring events of its own. */
static void count_inputs(struct application *application, size_t first_metric)
{
    const struct builder *builder = application->builder;

    for (size_t i = first_metric; i < builder->selection->metrics.count; i++) {
        const struct metric_spec *metric = &builder->selection->metrics.items[i];

        for (size_t input = 0; input < metric->input_count; input++)
            set_take_stock(application, builder_find_event(builder, metric->inputs[input]));
    }
}

static bool note_dropped(const struct application *application, struct error *err)
{
    if (application->dropped.failed)
        return error_no_memory(err);
    return !application->dropped.length ||
           builder_note(application->builder, err, "set %s leaves out what this machine lacks: %s",
                        application->name, application->dropped.data);
}

static bool widen_scope(const struct application *application, struct error *err)
{
    struct scope *scope = application->builder->scope;
    AUTO(buffer_free) struct buffer cpus = {0};

    if (!application->sockets || cpuset_equal(application->sockets, &scope->cpus))
        return true;
    cpuset_format(application->sockets, &cpus);

    const bool noted = cpus.failed ? error_no_memory(err)
                                   : builder_note(application->builder, err,
                                                  "set %s counts whole sockets: CPUs %s",
                                                  application->name, cpus.data);
    if (noted)
        scope->cpus = *application->sockets;
    return noted;
}

static bool apply(struct application *application, bool strict, struct error *err)
{
    const size_t first_metric = application->builder->selection->metrics.count;

    if (!prepare(application, err))
        return false;
    VECTOR_FOR_EACH (section, &application->set->sections)
        if (!add_section(application, section, err))
            return false;
    builder_count_parts(application->builder, first_metric);
    count_inputs(application, first_metric);
    if (!application->has_counters && (strict || !application->has_encodings))
        return refuse(application, err);
    return note_dropped(application, err) && widen_scope(application, err);
}

bool builder_apply_set(struct builder *builder, const char *name, const struct ini_file *set,
                       bool strict, struct error *err)
{
    struct application application = {.builder = builder, .set = set, .name = name};
    struct selection *selection = builder->selection;
    const struct selection before = *selection;
    const bool added = apply(&application, strict, err);

    if (!added) {
        selection->events.count = before.events.count;
        selection->metrics.count = before.metrics.count;
        selection->notes.count = before.notes.count;
    }
    builder->set_defines.count = builder->aliases.count = builder->mapped_boxes = 0;
    VECTOR_FREE(&application.groups);
    VECTOR_FREE(&application.boxes);
    buffer_free(&application.dropped);
    return added;
}

bool builder_add_set(struct builder *builder, const char *name, bool strict, struct error *err)
{
    AUTO(ini_free) struct ini_file set = {0};
    return set_load(name, &set, err) && builder_apply_set(builder, name, &set, strict, err);
}
