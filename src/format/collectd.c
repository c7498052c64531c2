/* PUTVAL lines for collectd's exec plugin, named as its intel_pmu plugin names them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/base/field.h"
#include "countertop/format/series.h"
#include "countertop/frame/metric.h"
#include "format/printout.h"

enum {
    MAX_NAME = 100, /* of the 127 bytes in a part of an identifier, leaving room for suffixes */
    HASH_LENGTH = sizeof "~01234567" - 1,
};

/* collectd takes a counter that falls for one that wrapped, so when counting starts again, as after
 * a server's restart, the new counts go on top of the old. */
struct carry {
    uint64_t last;
    uint64_t carried;
};

struct putvals {
    const struct printout *printout;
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
static const char *column_safe_name(struct putvals *putvals, const char *name)
{
    const char *safe = safe_name(putvals->printout->scratch, name, false);
    const uint64_t key = hash_text(safe);
    const struct schema *schema = putvals->printout->frame->schema;
    bool added = false;

    if (strcmp(safe, name) == 0)
        return safe;
    putvals->out->failed |= !hashmap_put(&putvals->taken, &key, &added);
    struct column namesake;
    if (added && !(column_find(schema, safe, &namesake) &&
                   strcasecmp(column_name(schema, namesake), safe) == 0))
        return safe;
    return safe_name(putvals->printout->scratch, name, true);
}

/* Returns the hash of the identifier. */
static uint64_t begin_line(struct putvals *putvals, const char *type, const char *name,
                           const char *suffix)
{
    struct buffer *out = putvals->out;
    const size_t start = out->length;

    buffer_printf(out, "PUTVAL %s/%s-%s/%s-%s%s", putvals->host, putvals->plugin, putvals->instance,
                  type, name, suffix);

    const uint64_t key = hash_bytes(buffer_text(out) + start, out->length - start);
    buffer_puts(out, buffer_text(&putvals->stamp));
    return key;
}

static void put_counter(struct putvals *putvals, size_t event, const char *suffix, uint64_t value)
{
    const uint64_t key = begin_line(putvals, "counter", putvals->event_names[event], suffix);
    struct carry *carry = hashmap_put(putvals->printout->memory, &key, NULL);

    if (!carry) {
        putvals->out->failed = true;
        return;
    }
    if (value < carry->last)
        carry->carried += carry->last;
    carry->last = value;
    buffer_printf(putvals->out, "%" PRIu64 "\n", carry->carried + value);
}

static void put_gauge(struct putvals *putvals, const char *name, struct value value)
{
    if (!quality_has_value(value.quality) || !isfinite(value.number))
        return;
    begin_line(putvals, "gauge", name, "");
    field_real(putvals->out, value.number);
    buffer_putc(putvals->out, '\n');
}

static void put_lifetime(struct putvals *putvals, size_t event, const struct lifetime *lifetime)
{
    if (!lifetime)
        return;
    put_counter(putvals, event, "", lifetime->count);
    if (!putvals->printout->settings->collectd_raw)
        return;
    put_counter(putvals, event, ".raw", lifetime->raw);
    put_counter(putvals, event, ".enabled_ns", lifetime->enabled_ns);
    put_counter(putvals, event, ".running_ns", lifetime->running_ns);
}

static void put_row(struct putvals *putvals, const char *instance, const struct row *row)
{
    const struct frame *frame = putvals->printout->frame;
    const struct schema *schema = frame->schema;

    putvals->instance = instance ? instance : "";
    for (uint32_t i = 0; i < schema->event_count; i++) {
        if (schema->events[i].label.level)
            put_gauge(
                putvals, putvals->event_names[i],
                column_value(frame, row, (struct column){COLUMN_EVENT, i}, (struct basis){0}));
        else
            put_lifetime(putvals, i, row_lifetime(frame, row, i));
    }
    for (size_t i = 0; i < schema->metric_count; i++)
        put_gauge(putvals, putvals->metric_names[i], metric_value(frame, row, i, false));
}

/* These are of the type `derive`, which may start again from 0, as a series that returns does. */
static void put_series(struct putvals *putvals, enum series_kind kind)
{
    const struct series_set *set = putvals->printout->series[kind];
    const struct schema *schema = putvals->printout->frame->schema;
    struct arena *scratch = putvals->printout->scratch;

    for (size_t i = 0; set && i < series_count(set); i++) {
        putvals->instance = arena_printf(scratch, "%s-%s", series_kind_names[kind],
                                         safe_name(scratch, series_name(set, i), true));
        for (size_t event = 0; putvals->instance && event < schema->event_count; event++) {
            uint64_t total;

            if (!series_total(set, i, schema->events[event].label.name, &total))
                continue;
            begin_line(putvals, "derive", putvals->event_names[event], "");
            buffer_printf(putvals->out, "%" PRIu64 "\n", total & INT64_MAX);
        }
    }
}

static void put_syscalls(struct putvals *putvals)
{
    static const char *const suffixes[] = {".calls", ".errors", ".time_ns"};
    struct arena *scratch = putvals->printout->scratch;
    const struct syscall_table table =
        syscall_table_of(putvals->printout->syscall_lifetime, SYSCALLS_BY_NAME, scratch);

    putvals->instance = "syscalls";
    FOR_EACH (row, table.rows, table.count) {
        const uint64_t totals[] = {row->calls, row->errors, row->time_ns};

        for (size_t part = 0; part < COUNT_OF(totals); part++) {
            begin_line(putvals, "derive", safe_name(scratch, row->name, true), suffixes[part]);
            buffer_printf(putvals->out, "%" PRIu64 "\n", totals[part] & INT64_MAX);
        }
    }
}

static bool prepare(struct putvals *putvals)
{
    const struct format_settings *settings = putvals->printout->settings;
    const struct frame *frame = putvals->printout->frame;
    const struct schema *schema = frame->schema;
    struct arena *scratch = putvals->printout->scratch;
    const char *host = settings->collectd_host ? settings->collectd_host : schema->host;
    const char *plugin = settings->collectd_plugin ? settings->collectd_plugin : "countertop";
    const uint64_t delay_ns = schema->delay_ns ? schema->delay_ns : frame->interval_ns;

    if (!putvals->printout->memory->key_size)
        *putvals->printout->memory = HASHMAP_OF(uint64_t, struct carry);
    putvals->host = safe_name(scratch, *host ? host : "localhost", false);
    putvals->plugin = safe_name(scratch, plugin, false);
    putvals->event_names = ARENA_NEW(scratch, const char *, schema->event_count);
    putvals->metric_names = ARENA_NEW(scratch, const char *, schema->metric_count);
    if (!putvals->event_names || !putvals->metric_names)
        return false;
    for (size_t i = 0; i < schema->event_count; i++)
        putvals->event_names[i] = column_safe_name(putvals, schema->events[i].label.name);
    for (size_t i = 0; i < schema->metric_count; i++)
        putvals->metric_names[i] = column_safe_name(putvals, schema->metrics[i].label.name);

    buffer_puts(&putvals->stamp, " interval=");
    field_seconds(&putvals->stamp, MAX(settings->collectd_interval_ns, delay_ns));
    buffer_putc(&putvals->stamp, ' ');
    field_seconds(&putvals->stamp, frame->time_ns - frame->time_ns % NS_PER_US);
    buffer_putc(&putvals->stamp, ':');
    return !putvals->stamp.failed;
}

static void put_rows(struct putvals *putvals)
{
    const struct frame *frame = putvals->printout->frame;
    struct arena *scratch = putvals->printout->scratch;

    put_row(putvals, "all", &frame->all);
    FOR_EACH (cpu, frame->cpus, frame->cpu_count)
        put_row(putvals, arena_printf(scratch, "%" PRId32, cpu->cpu), &cpu->row);
    FOR_EACH (socket, frame->sockets, frame->socket_count)
        put_row(putvals, arena_printf(scratch, "socket%" PRId32, socket->socket), socket);
    for (enum series_kind kind = 0; kind < SERIES_KIND_COUNT; kind++)
        put_series(putvals, kind);
    if (frame->syscalls != QUALITY_ABSENT)
        put_syscalls(putvals);
}

bool collectd_write_printout(const struct printout *printout, struct buffer *out)
{
    struct putvals putvals = {
        .printout = printout, .out = out, .taken = HASHMAP_OF(uint64_t, bool)};
    const bool prepared = prepare(&putvals);

    if (prepared)
        put_rows(&putvals);
    buffer_free(&putvals.stamp);
    hashmap_free(&putvals.taken);
    return prepared;
}
