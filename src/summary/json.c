/* A summary as one line of JSON, and back. Add keys freely; a change that would mislead an older
 * reader takes a new version. */
#include <math.h>

#include "countertop/base/json_emit.h"
#include "countertop/base/limits.h"
#include "countertop/format/json_input.h"
#include "summary/lines.h"
#include "summary/summary.h"
#include "summary/syscalls.h"

#define VERSION_KEY "stat_version"

enum {
    VERSION = 1,
    MAX_QUANTITIES = 8 * MAX_EVENTS,
};

static void put_figure(struct buffer *out, struct figure figure)
{
    emit_real(out, "mean", figure.moments.count ? figure.moments.mean : NAN);
    if (figure.moments.count > 1)
        emit_real(out, "stddev", moments_deviation(figure.moments));
    emit_text(out, "quality", quality_names[figure.quality]);
    if (figure.enabled_ns > 0)
        emit_real(out, "counted_percent", figure_coverage(figure));
}

static void put_quantity(struct buffer *out, const struct quantity *quantity)
{
    emit_open(out, NULL, '{');
    emit_text(out, "name", quantity->name);
    emit_text(out, "kind", quantity_kind_names[quantity->kind]);
    emit_text(out, "unit", quantity->unit);
    emit_text(out, "state", event_state_names[quantity->state]);
    emit_text_if_any(out, "reason", quantity->reason);
    emit_flag(out, "user_only", quantity->user_only);
    emit_flag(out, "model", quantity->model);
    emit_flag(out, "level", quantity->level);
    emit_flag(out, "syscall", quantity->syscall);
    put_figure(out, quantity->whole);
    emit_open(out, "values", '[');
    VECTOR_FOR_EACH (value, &quantity->values)
        emit_real(out, NULL, *value);
    buffer_puts(out, "]}");
}

static void put_part(struct buffer *out, const struct summary *summary, size_t index)
{
    const struct part *part = &summary->parts.items[index];

    emit_open(out, NULL, '{');
    emit_text(out, "kind", part_kind_name(part->kind));
    if (part->id != NO_ID)
        emit_i64(out, "id", part->id);
    emit_text(out, "name", part->name);
    emit_open(out, "counters", '{');
    for (size_t i = 0; i < summary->quantities.count; i++) {
        const struct figure figure = summary_figure(summary, index, i);

        if (figure.quality == QUALITY_ABSENT)
            continue;
        emit_open(out, summary->quantities.items[i].name, '{');
        put_figure(out, figure);
        buffer_putc(out, '}');
    }
    buffer_puts(out, "}}");
}

static void put_summary(struct buffer *out, const struct summary *summary, double at, size_t parts)
{
    buffer_putc(out, '{');
    emit_u64(out, VERSION_KEY, VERSION);
    if (!isnan(at))
        emit_real(out, "interval_end", at);
    emit_text(out, "host", summary->host);
    emit_text(out, "scope", summary->scope);
    emit_text(out, "command", summary->command);
    emit_text(out, "engine", summary->engine);
    emit_u64(out, "runs", summary->runs);
    emit_u64(out, "failed_runs", summary->failed_runs);
    emit_texts(out, "notes", summary->notes.items, summary->notes.count);
    emit_open(out, "counters", '[');
    VECTOR_FOR_EACH (quantity, &summary->quantities)
        put_quantity(out, quantity);
    buffer_putc(out, ']');
    if (parts < summary->parts.count)
        emit_u64(out, "parts_left_out", summary->parts.count - parts);
    emit_open(out, "parts", '[');
    for (size_t i = 0; i < parts; i++)
        put_part(out, summary, i);
    buffer_puts(out, "]}\n");
}

/* The parts stand in the order of their weight in the first run, so the light ones give way. */
void summary_write_json(const struct summary *summary, const struct summary_style *style,
                        struct buffer *out)
{
    const size_t start = out->length;

    for (size_t parts = summary->parts.count;; parts /= 2) {
        put_summary(out, summary, style->at, parts);
        if (out->length - start <= MAX_JSON_BYTES || !parts)
            return;
        buffer_set_length(out, start);
    }
}

bool summary_is_json(const char *text, size_t length)
{
    static const char key[] = "\"" VERSION_KEY "\"";

    /* In a string its quotes would be escaped, and a colon would not follow. */
    for (const char *at = text;
         (at = memmem(at, length - (size_t)(at - text), key, strlen(key)));) {
        at += strlen(key);
        if (at < text + length && (*at == ':' || *at == ' '))
            return true;
    }
    return false;
}

struct summary_reader {
    struct json_input in;
    struct summary *summary;
    struct arena texts;
    uint64_t runs;
};

static const char *read_text(struct summary_reader *reader, const json_t *object, const char *key)
{
    return summary_text(reader->summary, input_text(&reader->in, object, key, &reader->texts));
}

static enum quality read_quality(struct summary_reader *reader, const json_t *object,
                                 bool has_value)
{
    const enum quality quality = (enum quality)input_choice(
        &reader->in, object, "quality", quality_names, COUNT_OF(quality_names), QUALITY_EXACT);

    return has_value ? MAX(quality, QUALITY_EXACT) : MIN(quality, QUALITY_UNKNOWN);
}

static void read_quantity(struct summary_reader *reader, const json_t *object)
{
    struct json_input *in = &reader->in;
    const json_t *values = input_array(in, object, "values", reader->runs);
    const struct quantity like = {
        .kind = input_choice(in, object, "kind", quantity_kind_names, QUANTITY_KIND_COUNT,
                             QUANTITY_EVENT),
        .name = read_text(reader, object, "name"),
        .unit = read_text(reader, object, "unit"),
        .reason = read_text(reader, object, "reason"),
        .state =
            input_choice(in, object, "state", event_state_names, EVENT_STATE_COUNT, EVENT_ENABLED),
        .user_only = input_bool(in, object, "user_only", false),
        .model = input_bool(in, object, "model", false),
        .level = input_bool(in, object, "level", false),
        .syscall = input_bool(in, object, "syscall", false),
    };
    const ptrdiff_t quantity = summary_put_quantity(reader->summary, &like);

    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        const bool has_value = json_is_number(value);

        if (!has_value && !json_is_null(value))
            input_fail(in, "values", "holds something that is not a number");
        summary_put_whole(reader->summary, quantity, 0,
                          (struct figure){.moments = {has_value, json_number_value(value), 0},
                                          .quality = read_quality(reader, object, has_value)});
    }
}

/* Only programs are compared, and only by their times and events. */
static void read_part(struct summary_reader *reader, const json_t *object)
{
    struct summary *summary = reader->summary;
    json_t *counters = input_object(&reader->in, object, "counters");
    const struct part like = {ENTRY_NAME, NO_ID, read_text(reader, object, "name"), 0};

    if (strcmp(read_text(reader, object, "kind"), part_kind_name(ENTRY_NAME)) != 0)
        return;

    const ptrdiff_t part = summary_put_part(summary, &like);
    for (void *at = json_object_iter(counters); at; at = json_object_iter_next(counters, at)) {
        const char *name = json_object_iter_key(at);
        const json_t *counter = input_object(&reader->in, counters, name);
        const double mean = input_real(&reader->in, counter, "mean", NAN);
        const double deviation = input_real(&reader->in, counter, "stddev", 0);
        const ptrdiff_t quantity = summary_find_quantity(
            summary, strcmp(name, CPU_TIME_NAME) == 0 ? QUANTITY_TIME : QUANTITY_EVENT, name);
        struct figure figure = {.quality = read_quality(reader, counter, !isnan(mean))};

        if (!isnan(mean))
            figure.moments = (struct moments){reader->runs, mean,
                                              deviation * deviation * (double)(reader->runs - 1)};
        if (quantity >= 0)
            summary_put_figure(summary, part, quantity, figure);
    }
}

static void read_summary(struct summary_reader *reader, const json_t *root)
{
    struct json_input *in = &reader->in;
    struct summary *summary = reader->summary;
    const json_t *quantities = input_objects(in, root, "counters", MAX_QUANTITIES);
    const json_t *parts = input_objects(in, root, "parts", SIZE_MAX);

    reader->runs = (uint64_t)MAX(input_id(in, root, "runs", UINT32_MAX), 0);
    if (!reader->runs)
        input_fail(in, "runs", "is missing");
    summary->host = read_text(reader, root, "host");
    summary->scope = read_text(reader, root, "scope");
    summary->command = read_text(reader, root, "command");
    summary->engine = read_text(reader, root, "engine");
    for (size_t i = 0; !in->failed && i < json_array_size(quantities); i++)
        read_quantity(reader, json_array_get(quantities, i));
    for (size_t i = 0; !in->failed && i < json_array_size(parts); i++)
        read_part(reader, json_array_get(parts, i));
    summary_fill_syscalls(summary);
    summary->runs += reader->runs;
    summary->failed_runs += input_u64(in, root, "failed_runs", 0);
}

bool summary_read_json(struct summary *summary, const char *text, size_t length, struct error *err)
{
    struct summary_reader reader = {.in.err = err, .summary = summary};
    json_auto_t *root = input_parse(text, length, err);

    if (!root)
        return false;

    const uint64_t version = input_u64(&reader.in, root, VERSION_KEY, 0);
    if (version != VERSION)
        input_fail(&reader.in, VERSION_KEY,
                   version ? "is newer than this countertop" : "is missing");
    else if (input_has(root, "interval_end"))
        input_fail(&reader.in, "interval_end",
                   "shows that this is one interval of a run: leave out -I");
    else
        read_summary(&reader, root);
    if (summary->failed || reader.texts.failed)
        input_no_memory(&reader.in);
    arena_free(&reader.texts);
    return !reader.in.failed;
}
