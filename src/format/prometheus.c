/* The text exposition format, version 0.0.4.
 *
 * An event has a series for each CPU or for each socket, and one for `all` only when it has
 * neither, so that sum by (event) is always the whole count. What has no value has no series. */
#include <inttypes.h>
#include <math.h>

#include "countertop/base/clock.h"
#include "countertop/base/field.h"
#include "countertop/base/macros.h"
#include "countertop/format/series.h"
#include "countertop/frame/metric.h"
#include "format/printout.h"

struct family {
    const char *name;
    const char *type;
    const char *help;
};

struct exposition {
    const struct frame *frame;
    struct buffer *out;
    struct family family;
    bool announced; /* the family's HELP and TYPE are written */
    bool labelled;  /* the line in hand has a label */
    struct buffer text;
};

/* A row, and the labels that name it. */
struct sample_place {
    const struct row *row;
    int32_t cpu;
    bool is_socket;
};

/* Writes the sample for an event or a metric in one place, and says whether there was one. */
typedef bool sample_writer(struct exposition *to, struct sample_place place, size_t index);

static void begin_family(struct exposition *to, const char *name, const char *type,
                         const char *help)
{
    to->family = (struct family){name, type, help};
    to->announced = false;
}

static void begin_sample(struct exposition *to)
{
    const struct family *family = &to->family;

    if (!to->announced)
        buffer_printf(to->out, "# HELP countertop_%s %s\n# TYPE countertop_%s %s\n", family->name,
                      family->help, family->name, family->type);
    buffer_puts(to->out, "countertop_");
    buffer_puts(to->out, family->name);
    to->announced = true;
    to->labelled = false;
}

static void put_label(struct exposition *to, const char *label, const char *value)
{
    buffer_clear(&to->text);
    field_inert(&to->text, value, "\n");
    to->out->failed |= to->text.failed;

    buffer_printf(to->out, "%c%s=\"", to->labelled ? ',' : '{', label);
    for (const char *at = buffer_text(&to->text); *at; at++) {
        if (*at == '\n' || *at == '"' || *at == '\\')
            buffer_putc(to->out, '\\');
        buffer_add(to->out, *at == '\n' ? "n" : at, 1);
    }
    buffer_putc(to->out, '"');
    to->labelled = true;
}

static void put_place(struct exposition *to, struct sample_place place)
{
    buffer_putc(to->out, to->labelled ? ',' : '{');
    if (place.cpu == NO_ID)
        buffer_puts(to->out, "cpu=\"all\"");
    else
        buffer_printf(to->out, "cpu=\"%" PRId32 "\"", place.cpu);
    if (place.is_socket)
        buffer_printf(to->out, ",socket=\"%" PRId32 "\"", place.row->socket);
    to->labelled = true;
}

static void end_with_count(struct exposition *to, uint64_t count)
{
    buffer_printf(to->out, "%s %" PRIu64 "\n", to->labelled ? "}" : "", count);
}

static void end_with_real(struct exposition *to, double number)
{
    buffer_puts(to->out, to->labelled ? "} " : " ");
    field_real(to->out, number);
    buffer_putc(to->out, '\n');
}

static void begin_event_sample(struct exposition *to, size_t event)
{
    begin_sample(to);
    put_label(to, "event", to->frame->schema->events[event].label.name);
}

static bool put_event_gauge(struct exposition *to, struct sample_place place, size_t event,
                            double number)
{
    if (!isfinite(number))
        return false;
    begin_event_sample(to, event);
    put_place(to, place);
    end_with_real(to, number);
    return true;
}

static bool put_total(struct exposition *to, struct sample_place place, size_t event)
{
    const struct lifetime *lifetime = row_lifetime(to->frame, place.row, event);

    if (!lifetime || to->frame->schema->events[event].label.level)
        return false;
    begin_event_sample(to, event);
    put_place(to, place);
    end_with_count(to, lifetime->count);
    return true;
}

static bool put_level(struct exposition *to, struct sample_place place, size_t event)
{
    const struct event_label *label = &to->frame->schema->events[event].label;
    const struct count *count = row_count(to->frame->schema, place.row, event);

    return label->level && quality_has_value(count->quality) &&
           put_event_gauge(to, place, event, (double)count->delta * label->scale);
}

static bool put_coverage(struct exposition *to, struct sample_place place, size_t event)
{
    return put_event_gauge(to, place, event,
                           count_coverage(row_count(to->frame->schema, place.row, event)));
}

static bool put_metric(struct exposition *to, struct sample_place place, size_t metric)
{
    const struct value value = metric_value(to->frame, place.row, metric, false);

    if (!quality_has_value(value.quality) || !isfinite(value.number))
        return false;
    begin_sample(to);
    put_label(to, "metric", to->frame->schema->metrics[metric].label.name);
    put_place(to, place);
    end_with_real(to, value.number);
    return true;
}

static bool put_busy(struct exposition *to, struct sample_place place, UNUSED size_t unused)
{
    if (!quality_has_value(place.row->busy.quality) || !to->frame->interval_ns)
        return false;
    begin_sample(to);
    put_place(to, place);
    end_with_real(to, (double)place.row->busy.delta / (double)to->frame->interval_ns);
    return true;
}

static bool put_parts(struct exposition *to, sample_writer *put, size_t index)
{
    const struct frame *frame = to->frame;
    bool any = false;

    FOR_EACH (cpu, frame->cpus, frame->cpu_count)
        any |= put(to, (struct sample_place){&cpu->row, cpu->cpu, false}, index);
    if (any)
        return true;
    for (size_t i = 0; i < frame->socket_count; i++)
        any |= put(to, (struct sample_place){&frame->sockets[i], NO_ID, true}, index);
    return any;
}

static struct sample_place whole_machine(const struct exposition *to)
{
    return (struct sample_place){&to->frame->all, NO_ID, false};
}

static void put_samples(struct exposition *to, sample_writer *put, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!put_parts(to, put, i))
            put(to, whole_machine(to), i);
}

static void put_series(struct exposition *to, const struct series_set *set, const char *label)
{
    const struct schema *schema = to->frame->schema;

    for (size_t event = 0; set && event < schema->event_count; event++) {
        for (size_t i = 0; i < series_count(set); i++) {
            uint64_t total;

            if (!series_total(set, i, schema->events[event].label.name, &total))
                continue;
            begin_event_sample(to, event);
            put_label(to, label, series_name(set, i));
            end_with_count(to, total);
        }
    }
}

static void put_counts(struct exposition *to, const struct printout *printout)
{
    const struct schema *schema = to->frame->schema;

    begin_family(to, "events_total", "counter",
                 "Events since counting began, scaled for multiplexing. A reset leaves it alone.");
    put_samples(to, put_total, schema->event_count);
    begin_family(to, "cgroup_events_total", "counter", "Events caused by a cgroup's own threads.");
    put_series(to, printout->series[SERIES_BY_CGROUP], series_kind_names[SERIES_BY_CGROUP]);
    begin_family(to, "process_events_total", "counter", "Events caused by processes of one name.");
    put_series(to, printout->series[SERIES_BY_PROCESS], series_kind_names[SERIES_BY_PROCESS]);
    begin_family(to, "container_events_total", "counter", "Events caused in a container.");
    put_series(to, printout->series[SERIES_BY_CONTAINER], series_kind_names[SERIES_BY_CONTAINER]);
    begin_family(to, "unit_events_total", "counter", "Events caused in a systemd unit.");
    put_series(to, printout->series[SERIES_BY_UNIT], series_kind_names[SERIES_BY_UNIT]);

    begin_family(to, "event_level", "gauge", "An event that is a momentary value, in its unit.");
    put_samples(to, put_level, schema->event_count);
    begin_family(to, "coverage_ratio", "gauge",
                 "The share of the last interval that was counted. Below 1, counts are estimates.");
    put_samples(to, put_coverage, schema->event_count);
    begin_family(to, "busy_ratio", "gauge", "The share of the last interval that a CPU was busy.");
    put_samples(to, put_busy, 1);

    /* A ratio of sums cannot be had from the parts. */
    begin_family(to, "metric", "gauge", "A derived value over the last interval.");
    for (size_t i = 0; i < schema->metric_count; i++) {
        put_metric(to, whole_machine(to), i);
        put_parts(to, put_metric, i);
    }
}

static void begin_syscall_sample(struct exposition *to, const struct syscall_row *row)
{
    begin_sample(to);
    put_label(to, "syscall", row->name);
}

static void put_syscalls(struct exposition *to, const struct printout *printout)
{
    const struct syscall_table table =
        syscall_table_of(printout->syscall_lifetime, SYSCALLS_BY_NAME, printout->scratch);

    begin_family(to, "syscalls_total", "counter", "System calls that have ended.");
    for (size_t i = 0; i < table.count; i++) {
        begin_syscall_sample(to, &table.rows[i]);
        end_with_count(to, table.rows[i].calls);
    }
    begin_family(to, "syscall_errors_total", "counter", "System calls that failed.");
    for (size_t i = 0; i < table.count; i++) {
        for (size_t error = 0; error < table.rows[i].failure_count; error++) {
            begin_syscall_sample(to, &table.rows[i]);
            put_label(to, "error", table.rows[i].failures[error].error);
            end_with_count(to, table.rows[i].failures[error].calls);
        }
    }
    begin_family(to, "syscall_seconds_total", "counter", "Time in system calls, asleep or not.");
    for (size_t i = 0; i < table.count; i++) {
        begin_syscall_sample(to, &table.rows[i]);
        end_with_real(to, (double)table.rows[i].time_ns / NS_PER_SECOND);
    }
}

static void put_descriptions(struct exposition *to)
{
    const struct schema *schema = to->frame->schema;

    begin_family(to, "event_info", "gauge", "Each event's state and unit.");
    for (size_t i = 0; i < schema->event_count; i++) {
        begin_event_sample(to, i);
        put_label(to, "state", event_state_names[schema->events[i].state]);
        put_label(to, "unit", schema->events[i].label.unit);
        put_label(to, "user_only", schema->events[i].user_only ? "true" : "false");
        end_with_count(to, 1);
    }
    begin_family(to, "event_scale", "gauge", "What one count is in the event's unit, if not 1.");
    for (size_t i = 0; i < schema->event_count; i++) {
        if (schema->events[i].label.scale == 1)
            continue;
        begin_event_sample(to, i);
        end_with_real(to, schema->events[i].label.scale);
    }
    begin_family(to, "hotplug", "gauge", "1 if CPUs came or went since all counters were reset.");
    begin_sample(to);
    end_with_count(to, to->frame->hotplug);
    begin_family(to, "reading_timestamp_seconds", "gauge", "When the counters were read.");
    begin_sample(to);
    end_with_count(to, to->frame->time_ns / NS_PER_SECOND);
}

bool prometheus_write_printout(const struct printout *printout, struct buffer *out)
{
    struct exposition to = {.frame = printout->frame, .out = out};

    put_counts(&to, printout);
    if (to.frame->syscalls != QUALITY_ABSENT)
        put_syscalls(&to, printout);
    put_descriptions(&to);
    buffer_free(&to.text);
    return true;
}
