#include <math.h>
#include <stdio.h>

#include "countertop/base/json_emit.h"
#include "profile/report/report.h"

/* Whole numbers are exact. Shares and means are estimates, which six digits do justice. */
static void emit_measure(struct buffer *out, const char *key, double number)
{
    char text[32];

    snprintf(text, sizeof text, "%.*g", number == floor(number) ? 17 : 6, number);
    emit_real(out, key, strtod(text, NULL));
}

static void add_row(const struct report *report, const struct ranking *table,
                    const struct ranking_row *row, struct buffer *out)
{
    const struct ranking_kind *kind = table->kind;

    emit_open(out, NULL, '{');
    emit_text(out, "name", row->name);
    emit_u64(out, "samples", row->samples);
    emit_u64(out, "events", row->weight);
    emit_measure(out, "percent", ranking_share(table, row));
    if (kind->by_event)
        emit_text(out, "event", report->session->recording.events.items[row->key.event].name);
    if (row->remark)
        emit_text(out, kind->remark_key, row->remark);
    for (const struct ranking_column *column = kind->columns; column->key; column++)
        emit_measure(out, column->key, ranking_cell(table, row, column));
    buffer_putc(out, '}');
}

static void add_table(const struct report *report, const struct ranking *table, struct buffer *out)
{
    const uint64_t top = report->request.top ?: UINT64_MAX;

    emit_text(out, "by", table->kind->name);
    emit_open(out, "rows", '[');
    for (size_t at = 0, count; (count = report_rows_of_event(table, at)); at += count)
        for (size_t i = at; i < at + MIN(count, top); i++)
            add_row(report, table, &table->rows.items[i], out);
    buffer_putc(out, ']');
}

static void add_tree(const struct report *report, struct buffer *out)
{
    emit_text(out, "by", report->request.by);
    emit_open(out, "rows", '[');
    VECTOR_FOR_EACH (row, &report->calls) {
        emit_open(out, NULL, '{');
        emit_text(out, "name", row->function->name);
        emit_u64(out, "depth", row->depth);
        emit_u64(out, "self_events", row->self);
        emit_u64(out, "events", row->total);
        emit_measure(out, "self_percent", report_tree_percent(report, row->self));
        emit_measure(out, "percent", report_tree_percent(report, row->total));
        emit_text(out, "event", report->session->recording.events.items[report->stacks_event].name);
        emit_text(out, "object", row->function->object);
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

static void add_events(const struct recording *recording, struct buffer *out)
{
    emit_open(out, "events", '[');
    VECTOR_FOR_EACH (event, &recording->events) {
        if (!recorded_event_is_sampled(event))
            continue;
        emit_open(out, NULL, '{');
        emit_text(out, "name", event->name);
        emit_u64(out, event->by_frequency ? "frequency" : "period", event->period);
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

static void add_stacks(const struct wholeness *wholeness, struct buffer *out)
{
    if (!wholeness->stacks) {
        emit_null(out, "stacks");
        return;
    }
    emit_open(out, "stacks", '{');
    emit_u64(out, "whole", wholeness->ends[STACK_WHOLE]);
    emit_u64(out, "cut", wholeness_cut(wholeness));
    emit_u64(out, "unfinished", wholeness_unfinished(wholeness));
    emit_u64(out, "unchecked", wholeness->ends[STACK_UNCHECKED]);
    emit_measure(out, "whole_percent", wholeness_share(wholeness));
    buffer_putc(out, '}');
}

static void add_summary(const struct report *report, struct buffer *out)
{
    const struct session *session = report->session;
    const struct recording *recording = &session->recording;

    emit_u64(out, "samples", report->samples);
    emit_u64(out, "lost", losses_total(&session->losses));
    emit_bool(out, "truncated", report->reading.ending != ENDING_WHOLE);
    emit_u64(out, "throttled", session->losses.throttled);
    if (recording->ended)
        emit_u64(out, "duration_ns", recording->duration_ns);
    else
        emit_null(out, "duration_ns");
    for (const struct report_fact *fact = report->facts; fact->key; fact++)
        emit_text(out, fact->key, fact->value);
    emit_texts(out, "cpuid_leaves", recording->cpuid_leaves.items, recording->cpuid_leaves.count);
    add_events(recording, out);
    add_stacks(&report->wholeness, out);
    emit_texts(out, "warnings", report->warnings.items, report->warnings.count);
}

void report_write_json(const struct report *report, struct buffer *out)
{
    AUTO(buffer_free) struct buffer json = {0};

    emit_open(&json, NULL, '{');
    add_summary(report, &json);
    if (report_is_tree(report))
        add_tree(report, &json);
    else
        add_table(report, &report->table, &json);
    if (report->study_table.kind) {
        emit_open(&json, "study_table", '{');
        add_table(report, &report->study_table, &json);
        buffer_putc(&json, '}');
    }
    buffer_puts(&json, "}\n");
    emit_spaced(out, &json);
}
