/* Rows are written one at a time, since there can be millions. */
#include <jansson.h>
#include <math.h>

#include "profile/report/report.h"

/* These setters take NULL for what could not be made, and note the failure in `out`. */
static void set(json_t *object, const char *key, json_t *value, struct buffer *out)
{
    out->failed |= json_object_set_new(object, key, value) != 0;
}

static void append(json_t *array, json_t *value, struct buffer *out)
{
    out->failed |= json_array_append_new(array, value) != 0;
}

static json_t *text_value(const char *text)
{
    struct buffer repaired = {0};

    text_repair(&repaired, text);

    json_t *value = repaired.failed ? NULL : json_string(buffer_text(&repaired));
    buffer_free(&repaired);
    return value;
}

static json_t *count_value(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, (uint64_t)INT64_MAX));
}

static json_t *number_value(double number)
{
    if (isnan(number))
        return json_null();
    return number == floor(number) && number < 0x1p53 ? json_integer((json_int_t)number)
                                                      : json_real(number);
}

static int add_bytes(const char *bytes, size_t length, void *out)
{
    buffer_add(out, bytes, length);
    return 0;
}

/* Takes the value over. In ASCII, no control character of any kind reaches a terminal. */
static void add_value(json_t *value, size_t flags, struct buffer *out)
{
    if (json_dump_callback(value, add_bytes, out,
                           flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6)) != 0)
        out->failed = true;
    json_decref(value);
}

static json_t *row_value(const struct report *report, const struct ranking *table,
                         const struct ranking_row *row, struct buffer *out)
{
    const struct ranking_kind *kind = table->kind;
    json_t *object = json_object();

    set(object, "name", text_value(row->name), out);
    set(object, "samples", count_value(row->samples), out);
    set(object, "events", count_value(row->weight), out);
    set(object, "percent", number_value(ranking_share(table, row)), out);
    if (kind->by_event)
        set(object, "event",
            text_value(report->session->recording.events.items[row->key.event].name), out);
    if (row->remark)
        set(object, kind->remark_key, text_value(row->remark), out);
    for (const struct ranking_column *column = kind->columns; column->key; column++)
        set(object, column->key, number_value(ranking_cell(table, row, column)), out);
    return object;
}

static void add_table(const struct report *report, const struct ranking *table, struct buffer *out)
{
    const uint64_t top = report->request.top ?: UINT64_MAX;

    buffer_printf(out, "\"by\": \"%s\", \"rows\": [", table->kind->name);
    for (size_t at = 0, count; (count = report_rows_of_event(table, at)); at += count) {
        for (size_t i = at; i < at + MIN(count, top); i++) {
            buffer_puts(out, i ? ", " : "");
            add_value(row_value(report, table, &table->rows.items[i], out), 0, out);
        }
    }
    buffer_putc(out, ']');
}

static json_t *texts_value(const char *const *texts, size_t count, struct buffer *out)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        append(array, text_value(texts[i]), out);
    return array;
}

static json_t *events_value(const struct report *report, struct buffer *out)
{
    json_t *array = json_array();

    for (size_t i = 0; i < report->tallies.count; i++) {
        const struct recorded_event *event = &report->session->recording.events.items[i];
        json_t *object = recorded_event_is_sampled(event) ? json_object() : NULL;

        if (!recorded_event_is_sampled(event))
            continue;
        set(object, "name", text_value(event->name), out);
        set(object, event->by_frequency ? "frequency" : "period", count_value(event->period), out);
        append(array, object, out);
    }
    return array;
}

static json_t *summary_value(const struct report *report, struct buffer *out)
{
    const struct session *session = report->session;
    const struct recording *recording = &session->recording;
    json_t *object = json_object();
    struct report_facts facts;

    set(object, "samples", count_value(report->samples), out);
    set(object, "lost", count_value(losses_total(&session->losses)), out);
    set(object, "truncated", json_boolean(report->reading.ending != ENDING_WHOLE), out);
    set(object, "throttled", count_value(session->losses.throttled), out);
    set(object, "duration_ns", recording->ended ? count_value(recording->duration_ns) : json_null(),
        out);
    report_get_facts(report, &facts);
    for (const struct report_fact *fact = facts.all; fact < facts.all + REPORT_FACT_COUNT; fact++)
        set(object, fact->key, fact->value ? text_value(fact->value) : json_null(), out);
    set(object, "cpuid_leaves",
        texts_value(recording->cpuid_leaves.items, recording->cpuid_leaves.count, out), out);
    set(object, "events", events_value(report, out), out);
    set(object, "warnings", texts_value(report->warnings.items, report->warnings.count, out), out);
    return object;
}

void report_write_json(const struct report *report, struct buffer *out)
{
    buffer_putc(out, '{');
    add_value(summary_value(report, out), JSON_EMBED, out);
    buffer_puts(out, ", ");
    add_table(report, &report->table, out);
    if (report->study_table.kind) {
        buffer_puts(out, ", \"study_table\": {");
        add_table(report, &report->study_table, out);
        buffer_putc(out, '}');
    }
    buffer_puts(out, "}\n");
}
