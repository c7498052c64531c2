/* What -C means for a set that counts by socket: whole sockets, or with a box map, those boxes and
 * filters that follow the chosen cores. */
#include "countertop/base/number.h"
#include "countertop/kernel/machine.h"
#include "event/sets/apply.h"

static bool plan_sockets(struct application *application, const struct topology *topology,
                         struct error *err)
{
    const struct cpuset *chosen = &application->builder->scope->cpus;
    struct cpuset *sockets =
        arena_copy(&application->builder->selection->arena, chosen, 1, sizeof *chosen);
    struct cpuset done = {0};

    if (!sockets)
        return error_no_memory(err);
    CPUSET_FOR_EACH (cpu, chosen) {
        const int32_t socket = topology_socket_of(topology, cpu);

        if (socket == PLACE_UNKNOWN || cpuset_has(&done, cpu))
            continue;
        for (size_t i = 0; i < topology->count; i++)
            if (topology->cpus[i].socket == socket)
                cpuset_add(&done, topology->cpus[i].cpu);
    }
    cpuset_unite(sockets, &done);
    application->sockets = sockets;
    return true;
}

static const struct encoding *resolve_filter(struct builder *builder, const char *text,
                                             struct error *err)
{
    AUTO(selection_free) struct selection resolved = {0};

    if (!builder_resolve(builder, text, &resolved, err))
        return NULL;
    if (resolved.events.count == 1 && resolved.events.items[0].encoding_count == 1)
        return resolved.events.items[0].encodings;
    error_usage(err, "'%s' is not one box of this machine", text);
    return NULL;
}

/* A box has one filter, so on one socket it can follow only one core or thread. */
static bool map_cpu(struct application *application, const struct topology *topology, int cpu,
                    const char *text, struct error *err)
{
    const struct encoding *filter = resolve_filter(application->builder, text, err);

    if (!filter)
        return false;
    VECTOR_FOR_EACH (box, &application->boxes) {
        const int other = cpuset_next(box->cpu, -1);

        if (strcmp(box->filter->pmu, filter->pmu) != 0 ||
            topology_socket_of(topology, other) != topology_socket_of(topology, cpu))
            continue;
        if (box->filter->config.config == filter->config.config &&
            box->filter->config.config1 == filter->config.config1)
            return true;
        error_usage(err, "CPUs %d and %d need different filters on %s", other, cpu, filter->pmu);
        return error_remedy(err, "leave one of them out of -C");
    }

    struct cpuset *one = ARENA_NEW(&application->builder->selection->arena, struct cpuset, 1);
    if (!one || !VECTOR_PUSH(&application->boxes, (struct mapped_box){filter, one}))
        return error_no_memory(err);
    cpuset_add(one, cpu);
    return true;
}

/* Removes the CPUs that the section maps from `unmapped`. */
static bool read_map(struct application *application, const struct topology *topology,
                     const struct ini_section *section, struct cpuset *unmapped, struct error *err)
{
    VECTOR_FOR_EACH (entry, &section->entries) {
        uint64_t cpu;

        if (!number_parse_decimal(entry->name, &cpu) || cpu >= MAX_CPUS) {
            error_usage(err, "expected 'cpu NUMBER = BOX/TERMS/'");
            return ini_blame(section, entry->line, err);
        }
        if (cpuset_has(unmapped, (int)cpu) &&
            !map_cpu(application, topology, (int)cpu, entry->value, err))
            return ini_blame(section, entry->line, err);
        cpuset_remove(unmapped, (int)cpu);
    }
    return true;
}

static bool plan_boxes(struct application *application, const struct topology *topology,
                       struct error *err)
{
    struct cpuset unmapped = application->builder->scope->cpus;

    VECTOR_FOR_EACH (section, &application->set->sections)
        if (ini_is(section->kind, "box-map") &&
            !read_map(application, topology, section, &unmapped, err))
            return false;
    if (!cpuset_count(&unmapped))
        return true;
    error_usage(err, "the box map of set '%s' has no CPU %d", application->name,
                cpuset_next(&unmapped, -1));
    return error_remedy(err, "add it to [box-map], or leave it out of -C");
}

bool set_plan_cpus(struct application *application, bool whole_sockets, struct error *err)
{
    struct builder *builder = application->builder;
    const bool has_map =
        VECTOR_FIND(section, &application->set->sections, ini_is(section->kind, "box-map"));
    struct topology topology;

    if (!builder->scope || !builder->scope->some_cpus || (!has_map && !whole_sockets))
        return true;
    if (!machine_topology(&builder->arena, &topology, err))
        return false;
    return has_map ? plan_boxes(application, &topology, err)
                   : plan_sockets(application, &topology, err);
}

static bool confine_to_boxes(struct application *application, struct event_spec *event,
                             bool filtered, struct error *err)
{
    struct builder *builder = application->builder;
    struct encoding *kept =
        ARENA_NEW(&builder->selection->arena, struct encoding, application->boxes.count);
    size_t count = 0;

    if (!kept)
        return error_no_memory(err);
    VECTOR_FOR_EACH (box, &application->boxes) {
        const struct encoding *on_box = FIND(encoding, event->encodings, event->encoding_count,
                                             strcmp(encoding->pmu, box->filter->pmu) == 0);

        if (!on_box)
            continue;
        kept[count] = *on_box;
        kept[count].within = box->cpu;
        if (filtered) {
            kept[count].config.config |= box->filter->config.config;
            kept[count].config.config1 |= box->filter->config.config1;
        }
        count++;
    }
    if (!count)
        return !filtered || error_usage(err, "the box map has no box of '%s'", event->label.name);
    builder->mapped_boxes = MAX(builder->mapped_boxes, event->encoding_count);
    event->encodings = kept;
    event->encoding_count = count;
    return true;
}

bool set_confine(struct application *application, struct event_spec *event, bool filtered,
                 struct error *err)
{
    if (application->boxes.count)
        return confine_to_boxes(application, event, filtered, err);
    for (size_t i = 0; i < event->encoding_count; i++)
        event->encodings[i].within = application->sockets;
    return true;
}
