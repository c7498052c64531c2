/* PUTVAL lines for collectd's exec plugin, named as its intel_pmu plugin names them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/base/field.h"
#include "countertop/format/series.h"
#include "countertop/frame/metric.h"
#include "format/page.h"

enum {
    MAX_NAME = 100, /* of the 127 bytes in a part of an identifier, leaving room for suffixes */
    HASH_LENGTH = sizeof "~01234567" - 1,
};

/* collectd takes a counter that falls for one that wrapped, so when counting starts again, as after
 * a server's restart, the new counts go on top of the old. */
struct history {
    uint64_t last;
    uint64_t carried;
};

struct report {
    const struct page *page;
    struct buffer *out;
    const char *host;
    const char *plugin;
    const char **event_names;
    const char **metric_names;
    const char *instance;
    struct buffer stamp; /* from the end of an identifier to its value */
    struct hashmap taken;
};

static bool is_safe(char byte)
{
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') ||
           (byte >= 'A' && byte <= 'Z') || strchr("-_.:,=#+@()", byte);
}

/* 32-bit FNV-1a. It ends up in the names of stored series, so it can never change. */
static uint32_t name_hash(const char *name)
{
    uint32_t hash = 2166136261U;

    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return hash;
}

/* With nothing that needs quotes or splits an identifier, and short enough. If `distinct`, a name
 * that had to change ends in a hash of the original, so that two never merge. */
static const char *safe_name(struct arena *arena, const char *name, bool distinct)
{
    const size_t length = strlen(name);
    char *safe = arena_strndup(arena, name, MIN(length, (size_t)MAX_NAME));
    bool changed = false;

    if (!safe)
        return "";
    for (char *at = safe; *at; at++) {
        if (!is_safe(*at)) {
            *at = '_';
            changed = true;
        }
    }
    if (length && length <= MAX_NAME && !(changed && distinct))
        return safe;
    safe = arena_printf(arena, "%.*s~%08" PRIx32, MAX_NAME - HASH_LENGTH, safe, name_hash(name));
    return safe ? safe : "";
}

/* The plain form where it is free, since people will type it. */
static const char *column_safe_name(struct report *report, const char *name)
{
    const char *safe = safe_name(report->page->scratch, name, false);
    const uint64_t key = hash_bytes(safe, strlen(safe));
    const struct schema *schema = report->page->frame->schema;
    bool added = false;

    if (strcmp(safe, name) == 0)
        return safe;
    report->out->failed |= !hashmap_put(&report->taken, &key, &added);
    if (added && schema_find_event(schema, safe) < 0 && schema_find_metric(schema, safe) < 0)
        return safe;
    return safe_name(report->page->scratch, name, true);
}

/* Returns the hash of the identifier. */
static uint64_t begin_line(struct report *report, const char *type, const char *name,
                           const char *suffix)
{
    struct buffer *out = report->out;
    const size_t start = out->length;

    buffer_printf(out, "PUTVAL %s/%s-%s/%s-%s%s", report->host, report->plugin, report->instance,
                  type, name, suffix);

    const uint64_t key = hash_bytes(buffer_text(out) + start, out->length - start);
    buffer_puts(out, buffer_text(&report->stamp));
    return key;
}

static void put_counter(struct report *report, size_t event, const char *suffix, uint64_t value)
{
    const uint64_t key = begin_line(report, "counter", report->event_names[event], suffix);
    struct history *history = hashmap_put(report->page->memory, &key, NULL);

    if (!history) {
        report->out->failed = true;
        return;
    }
    if (value < history->last)
        history->carried += history->last;
    history->last = value;
    buffer_printf(report->out, "%" PRIu64 "\n", history->carried + value);
}

static void put_gauge(struct report *report, const char *name, struct value value)
{
    if (!quality_has_value(value.quality) || !isfinite(value.number))
        return;
    begin_line(report, "gauge", name, "");
    field_real(report->out, value.number);
    buffer_putc(report->out, '\n');
}

static void put_lifetime(struct report *report, size_t event, const struct lifetime *lifetime)
{
    if (!lifetime)
        return;
    put_counter(report, event, "", lifetime->count);
    if (!report->page->settings->collectd_raw)
        return;
    put_counter(report, event, ".raw", lifetime->raw);
    put_counter(report, event, ".enabled_ns", lifetime->enabled_ns);
    put_counter(report, event, ".running_ns", lifetime->running_ns);
}

static void put_row(struct report *report, const char *instance, const struct row *row)
{
    const struct frame *frame = report->page->frame;
    const struct schema *schema = frame->schema;

    report->instance = instance ? instance : "";
    for (uint32_t i = 0; i < schema->event_count; i++) {
        if (schema->events[i].label.level)
            put_gauge(
                report, report->event_names[i],
                column_value(frame, row, (struct column){COLUMN_EVENT, i}, (struct basis){0}));
        else
            put_lifetime(report, i, row_lifetime(frame, row, i));
    }
    for (size_t i = 0; i < schema->metric_count; i++)
        put_gauge(report, report->metric_names[i], metric_value(frame, row, i, false));
}

/* These are of the type `derive`, which may start again from 0, as a series that returns does. */
static void put_series(struct report *report, enum series_kind kind)
{
    const struct series_set *set = report->page->series[kind];
    const struct schema *schema = report->page->frame->schema;
    struct arena *scratch = report->page->scratch;

    for (size_t i = 0; set && i < series_count(set); i++) {
        report->instance = arena_printf(scratch, "%s-%s", series_kind_names[kind],
                                        safe_name(scratch, series_name(set, i), true));
        for (size_t event = 0; report->instance && event < schema->event_count; event++) {
            uint64_t total;

            if (!series_total(set, i, schema->events[event].label.name, &total))
                continue;
            begin_line(report, "derive", report->event_names[event], "");
            buffer_printf(report->out, "%" PRIu64 "\n", total & INT64_MAX);
        }
    }
}

static bool prepare(struct report *report)
{
    const struct format_settings *settings = report->page->settings;
    const struct frame *frame = report->page->frame;
    const struct schema *schema = frame->schema;
    struct arena *scratch = report->page->scratch;
    const char *host = settings->collectd_host ? settings->collectd_host : schema->host;
    const char *plugin = settings->collectd_plugin ? settings->collectd_plugin : "countertop";
    const uint64_t delay_ns = schema->delay_ns ? schema->delay_ns : frame->interval_ns;

    if (!report->page->memory->key_size)
        *report->page->memory = HASHMAP_OF(uint64_t, struct history);
    report->host = safe_name(scratch, *host ? host : "localhost", false);
    report->plugin = safe_name(scratch, plugin, false);
    report->event_names = ARENA_NEW(scratch, const char *, schema->event_count);
    report->metric_names = ARENA_NEW(scratch, const char *, schema->metric_count);
    if (!report->event_names || !report->metric_names)
        return false;
    for (size_t i = 0; i < schema->event_count; i++)
        report->event_names[i] = column_safe_name(report, schema->events[i].label.name);
    for (size_t i = 0; i < schema->metric_count; i++)
        report->metric_names[i] = column_safe_name(report, schema->metrics[i].label.name);

    buffer_puts(&report->stamp, " interval=");
    field_seconds(&report->stamp, MAX(settings->collectd_interval_ns, delay_ns));
    buffer_putc(&report->stamp, ' ');
    field_seconds(&report->stamp, frame->time_ns - frame->time_ns % NS_PER_US);
    buffer_putc(&report->stamp, ':');
    return !report->stamp.failed;
}

static void put_rows(struct report *report)
{
    const struct frame *frame = report->page->frame;
    struct arena *scratch = report->page->scratch;

    put_row(report, "all", &frame->all);
    for (size_t i = 0; i < frame->cpu_count; i++)
        put_row(report, arena_printf(scratch, "%" PRId32, frame->cpus[i].cpu), &frame->cpus[i].row);
    for (size_t i = 0; i < frame->socket_count; i++)
        put_row(report, arena_printf(scratch, "socket%" PRId32, frame->sockets[i].socket),
                &frame->sockets[i]);
    for (enum series_kind kind = 0; kind < SERIES_KIND_COUNT; kind++)
        put_series(report, kind);
}

bool collectd_write_page(const struct page *page, struct buffer *out)
{
    struct report report = {.page = page, .out = out, .taken = HASHMAP_OF(uint64_t, bool)};
    const bool prepared = prepare(&report);

    if (prepared)
        put_rows(&report);
    buffer_free(&report.stamp);
    hashmap_free(&report.taken);
    return prepared;
}
