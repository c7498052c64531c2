/* countertop encode: what would be opened, as one JSON object for each event on each PMU. */
#include <inttypes.h>
#include <stdio.h>

#include "app/choose.h"
#include "app/messages.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/json_emit.h"
#include "countertop/kernel/machine.h"
#include "countertop/profile/study.h"

static void emit_hex(struct buffer *out, const char *key, uint64_t value)
{
    char text[sizeof "0x0123456789abcdef"];

    snprintf(text, sizeof text, "0x%" PRIx64, value);
    emit_text(out, key, text);
}

struct places {
    struct cpuset chosen;
    struct topology topology; /* for a set, which may keep to some sockets */
};

/* A shared PMU is opened on its own CPUs, whichever the user chose. */
static void emit_cpus(struct buffer *out, const struct encoding *encoding,
                      const struct places *places)
{
    struct cpuset cpus = encoding->cpus ? *encoding->cpus : places->chosen;

    if (encoding->role != PMU_SHARED)
        cpuset_intersect(&cpus, &places->chosen);
    else if (places->topology.count)
        cpus = topology_choose_domains(&places->topology, &cpus, encoding->within, false);
    emit_open(out, "cpus", '[');
    CPUSET_FOR_EACH (cpu, &cpus)
        emit_i64(out, NULL, cpu);
    buffer_putc(out, ']');
}

/* These keys are left out where they are 0, false or empty. */
static void emit_rare_keys(struct buffer *out, const struct event_spec *event,
                           const struct perf_config *config)
{
    if (config->filter)
        emit_text(out, "filter", event->label.filter);
    if (config->config3)
        emit_hex(out, "config3", config->config3);
    emit_flag(out, "exclude_hv", config->exclude_hv);
    emit_flag(out, "exclude_idle", config->exclude_idle);
    emit_flag(out, "exclude_host", config->exclude_host);
    emit_flag(out, "exclude_guest", config->exclude_guest);
    emit_flag(out, "pinned", config->pinned);
    emit_flag(out, "exclusive", config->exclusive);
    emit_flag(out, "precise_max", config->precise_max);
    emit_flag(out, "weak_group", event->weak_group);
    emit_flag(out, "per_package", event->per_package);
    emit_flag(out, "snapshot", event->label.level);
    if (config->bp_type)
        emit_u64(out, "bp_type", config->bp_type);
    if (config->period)
        emit_u64(out, "period", config->period);
    if (config->frequency)
        emit_u64(out, "frequency", config->frequency);
    emit_text_if_any(out, "unit", event->label.unit ?: "");
    if (event->label.scale != 1)
        emit_real(out, "scale", event->label.scale);
}

static void write_encoding(struct buffer *out, const struct event_spec *event,
                           const struct encoding *encoding, const struct places *places)
{
    const struct perf_config *config = &encoding->config;
    AUTO(buffer_free) struct buffer json = {0};

    emit_open(&json, NULL, '{');
    emit_text(&json, "name", event->label.name);
    emit_text(&json, "pmu", encoding->pmu);
    emit_u64(&json, "type", config->type);
    emit_hex(&json, "config", config->config);
    emit_hex(&json, "config1", config->config1);
    emit_hex(&json, "config2", config->config2);
    emit_bool(&json, "exclude_user", config->exclude_user);
    emit_bool(&json, "exclude_kernel", config->exclude_kernel);
    emit_u64(&json, "precise_ip", config->precise_ip);
    emit_i64(&json, "group", event->group);
    emit_cpus(&json, encoding, places);
    emit_rare_keys(&json, event, config);
    buffer_puts(&json, "}\n");
    emit_spaced(out, &json);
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
    AUTO(scope_free) struct scope scope = {0};
    AUTO(selection_free) struct selection selection = {0};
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
    resolver_close(resolver);
    return status;
}
