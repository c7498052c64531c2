/* countertop encode: what would be opened, as one JSON object for each event on each PMU. */
#include <inttypes.h>
#include <jansson.h>

#include "app/choose.h"
#include "app/messages.h"
#include "app/subcommands/subcommands.h"
#include "countertop/kernel/machine.h"
#include "countertop/profile/study.h"

static json_t *hex(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}

struct places {
    struct cpuset chosen;
    struct topology topology; /* for a set, which may keep to some sockets */
};

/* A shared PMU is opened on its own CPUs, whichever the user chose. */
static json_t *cpu_array(const struct encoding *encoding, const struct places *places)
{
    struct cpuset cpus = encoding->cpus ? *encoding->cpus : places->chosen;
    json_t *array = json_array();

    if (encoding->role != PMU_SHARED)
        cpuset_intersect(&cpus, &places->chosen);
    else if (places->topology.count)
        cpus = topology_choose_domains(&places->topology, &cpus, encoding->within, false);
    CPUSET_FOR_EACH (cpu, &cpus) {
        if (json_array_append_new(array, json_integer(cpu)) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

/* These keys are left out where they are 0, false or empty. */
static bool add_rare_keys(json_t *object, const struct event_spec *event,
                          const struct perf_config *config)
{
    const struct {
        const char *key;
        bool set;
    } flags[] = {
        {"exclude_hv", config->exclude_hv},
        {"exclude_idle", config->exclude_idle},
        {"exclude_host", config->exclude_host},
        {"exclude_guest", config->exclude_guest},
        {"pinned", config->pinned},
        {"exclusive", config->exclusive},
        {"precise_max", config->precise_max},
        {"weak_group", event->weak_group},
        {"per_package", event->per_package},
        {"snapshot", event->label.level},
    };
    const struct {
        const char *key;
        uint64_t value;
    } numbers[] = {
        {"bp_type", config->bp_type},
        {"period", config->period},
        {"frequency", config->frequency},
    };
    int failed = 0;

    if (config->filter)
        failed |= json_object_set_new(object, "filter", json_string(event->label.filter));
    if (config->config3)
        failed |= json_object_set_new(object, "config3", hex(config->config3));
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].set)
            failed |= json_object_set_new(object, flags[i].key, json_true());
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].value)
            failed |= json_object_set_new(
                object, numbers[i].key, json_integer((json_int_t)MIN(numbers[i].value, INT64_MAX)));
    if (event->label.unit && *event->label.unit)
        failed |= json_object_set_new(object, "unit", json_string(event->label.unit));
    if (event->label.scale != 1)
        failed |= json_object_set_new(object, "scale", json_real(event->label.scale));
    return !failed;
}

static int collect(const char *bytes, size_t length, void *out)
{
    buffer_add(out, bytes, length);
    return 0;
}

static void write_encoding(struct buffer *out, const struct event_spec *event,
                           const struct encoding *encoding, const struct places *places)
{
    const struct perf_config *config = &encoding->config;
    json_t *object = json_pack(
        "{ss ss sI so so so sb sb si sI so}", "name", event->label.name, "pmu", encoding->pmu,
        "type", (json_int_t)config->type, "config", hex(config->config), "config1",
        hex(config->config1), "config2", hex(config->config2), "exclude_user", config->exclude_user,
        "exclude_kernel", config->exclude_kernel, "precise_ip", config->precise_ip, "group",
        (json_int_t)event->group, "cpus", cpu_array(encoding, places));

    if (!object || !add_rare_keys(object, event, config) ||
        json_dump_callback(object, collect, out, JSON_ENSURE_ASCII) != 0)
        out->failed = true;
    buffer_putc(out, '\n');
    json_decref(object);
}

static int print_selection(const struct selection *selection, const struct places *places)
{
    struct buffer out = {0};
    struct error err;

    VECTOR_FOR_EACH (note, &selection->notes)
        report_warning("%s", *note);
    VECTOR_FOR_EACH (event, &selection->events) {
        if (event->state != EVENT_ENABLED)
            report_warning("%s is %s: %s%s%s", event->label.name, event_state_names[event->state],
                           event->reason, event->remedy && *event->remedy ? "; " : "",
                           event->remedy ? event->remedy : "");
        else if (event->label.figure && !event->optional)
            report_warning("%s has no encoding: %s", event->label.name, event->reason);
        for (size_t i = 0; i < event->encoding_count; i++)
            write_encoding(&out, event, &event->encodings[i], places);
    }

    if (out.length || out.failed)
        return print_and_free(&out);
    error_fail(&err, "none of these events has an encoding on this machine");
    return report_error(&err);
}

static bool select_events(const struct options *options, struct resolver *resolver,
                          struct scope *scope, struct selection *out, struct error *err)
{
    if (options->study && !study_select(options->study, resolver, out, err))
        return false;
    return (options->study && options->events.count == 0 && options->sets.count == 0) ||
           choose_events(options, resolver, scope, out, err);
}

int encode_main(const struct options *options)
{
    struct error err;
    struct scope scope = {0};
    struct selection selection = {0};
    struct places places = {0};
    struct resolver *resolver = resolver_open(options->event_list, &err);
    const bool ok =
        resolver && scope_from_options(options, &scope, &err) &&
        select_events(options, resolver, &scope, &selection, &err) &&
        machine_online_cpus(&places.chosen, &err) &&
        (options->sets.count == 0 || machine_topology(&selection.arena, &places.topology, &err));

    if (scope.some_cpus)
        cpuset_intersect(&places.chosen, &scope.cpus);

    const int status = ok ? print_selection(&selection, &places) : report_error(&err);
    selection_free(&selection);
    scope_free(&scope);
    resolver_close(resolver);
    return status;
}
