#include "countertop/format/writer.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "countertop/base/macros.h"
#include "countertop/format/series.h"
#include "countertop/frame/abridge.h"
#include "format/printout.h"
#include "format/syscall_totals.h"

static const struct format formats[] = {
    {.name = "text", .write = text_write_printout, .folds_exited = true},
    {.name = "json", .write = json_write_printout},
    {.name = "csv", .write = csv_write_printout},
    {.name = "prometheus",
     .write = prometheus_write_printout,
     .exports = true,
     .replaces_file = true},
    {.name = "collectd", .write = collectd_write_printout, .exports = true},
};

struct writer {
    const struct format *format;
    struct format_settings settings;
    struct ledger *ledger; /* only to list totals, and to go on after a gap */
    struct series_set *series[SERIES_KIND_COUNT];
    struct syscall_totals syscalls;
    struct hashmap memory;
    bool started;
    uint64_t written_ns; /* the time of the last frame written */
    const struct frame *last;
    bool last_held;   /* and not written */
    uint64_t skipped; /* frames since the last that was written, besides `last` */
    bool last_skipped;
};

const struct format *format_find(const char *name)
{
    return ARRAY_FIND(format, formats, strcasecmp(format->name, name) == 0);
}

struct writer *writer_new(const struct format *format, const struct format_settings *settings)
{
    struct writer *writer = calloc(1, sizeof *writer);
    bool whole = true;

    if (!writer)
        return NULL;
    writer->format = format;
    writer->settings = *settings;
    writer->syscalls.by_thread = format->write == text_write_printout &&
                                 (settings->basis.totals || settings->closing_totals);
    if ((settings->basis.totals || settings->closing_totals || settings->may_skip) &&
        !format->exports) {
        writer->ledger = ledger_new();
        whole = writer->ledger;
    }
    for (enum series_kind kind = 0; whole && kind < SERIES_KIND_COUNT; kind++) {
        if (!settings->series[kind] || !format->exports)
            continue;
        writer->series[kind] = series_set_new(kind, settings->series_limit);
        whole = writer->series[kind];
    }
    if (whole)
        return writer;
    writer_free(writer);
    return NULL;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    for (size_t kind = 0; kind < SERIES_KIND_COUNT; kind++)
        series_set_free(writer->series[kind]);
    ledger_free(writer->ledger);
    syscall_totals_free(&writer->syscalls);
    hashmap_free(&writer->memory);
    frame_unref(writer->last);
    free(writer);
}

static bool refuse_sort(const struct schema *schema, const char *name, struct error *err)
{
    AUTO(buffer_free) struct buffer names = {0};

    for (size_t i = 0; i < schema->event_count; i++)
        buffer_printf(&names, ", %s", schema->events[i].label.name);
    for (size_t i = 0; i < schema->metric_count; i++)
        buffer_printf(&names, ", %s", schema->metrics[i].label.name);
    error_usage(err, "--sort: there is no column '%s'", name);
    return error_remedy(err, "choose from id, %s%s", BUSY_COLUMN_NAME, buffer_text(&names));
}

/* False if the column is not there, which leaves the order by %CPU. */
static bool find_order(const struct format_settings *settings, const struct schema *schema,
                       struct ordering *order)
{
    struct column column;

    *order = (struct ordering){
        .column = {.kind = COLUMN_BUSY},
        .basis = settings->basis,
        .inverted = settings->invert,
        .limit = settings->top,
    };
    if (!settings->sort)
        return true;
    if (column_find(schema, settings->sort, &column)) {
        order->column = column;
        return true;
    }
    order->by_id = strcasecmp(settings->sort, "id") == 0;
    return order->by_id;
}

static bool list_rows(const struct writer *writer, struct printout *printout,
                      const struct frame *listed, struct ordering order)
{
    const struct format_settings *settings = printout->settings;
    const struct thread_query query = {
        .order = order,
        .grouping = settings->group_by,
        .filter = settings->filter,
        .tree = settings->tree,
        .fold_exited = writer->format->folds_exited,
    };

    struct thread_query callers = query;

    if (printout->syscalls)
        find_order(settings, printout->syscalls->schema, &callers.order);
    /* CPUs keep their places from frame to frame unless an order is asked for, and all stay. */
    if (!settings->sort)
        order = (struct ordering){.by_id = true, .basis = order.basis};
    order.limit = 0;
    return listing_of_threads(listed, &query, printout->scratch, &printout->threads) &&
           (!printout->syscalls || listing_of_threads(printout->syscalls, &callers,
                                                      printout->scratch, &printout->callers)) &&
           listing_of_cpus(listed, settings->cpus_by, &order, printout->scratch, &printout->cpus);
}

static bool write_printout(struct writer *writer, const struct frame *frame, struct buffer *out,
                           struct error *err)
{
    struct ordering order;

    if (!find_order(&writer->settings, frame->schema, &order) && !writer->started &&
        !writer->format->exports && !writer->settings.sort_may_be_missing)
        return refuse_sort(frame->schema, writer->settings.sort, err);

    const struct frame *syscalls = NULL;
    if (writer->syscalls.threads && writer->settings.basis.totals) {
        if (!(syscalls = sum_frame(writer->syscalls.threads, err)))
            return false;
    } else if (frame->syscalls != QUALITY_ABSENT && !writer->settings.basis.totals) {
        syscalls = frame_ref(frame);
    }

    AUTO(arena_free) struct arena scratch = {0};
    struct printout printout = {
        .syscalls = syscalls,
        .syscall_lifetime = syscall_sum_list(&writer->syscalls.lifetime),
        .frame = frame,
        .settings = &writer->settings,
        .first = !writer->started,
        .scratch = &scratch,
        .memory = &writer->memory,
    };
    const struct frame *listed = writer->ledger && writer->settings.basis.totals
                                     ? ledger_complete(writer->ledger, frame)
                                     : frame_ref(frame);

    memcpy((void *)printout.series, (const void *)writer->series, sizeof printout.series);
    const bool written = listed &&
                         (writer->format->exports || list_rows(writer, &printout, listed, order)) &&
                         writer->format->write(&printout, out) && !out->failed && !scratch.failed;

    frame_unref(listed);
    frame_unref(syscalls);
    writer->started = true;
    writer->written_ns = frame->time_ns;
    return written || error_no_memory(err);
}

/* Half a delay of slack, or a frame that is a microsecond early would make the next one late. */
static bool is_too_soon(const struct writer *writer, const struct frame *frame)
{
    const uint64_t spacing_ns = writer->settings.spacing_ns;

    return writer->started && frame->time_ns >= writer->written_ns &&
           frame->time_ns - writer->written_ns <
               spacing_ns - MIN(spacing_ns, frame->schema->delay_ns) / 2;
}

/* A command's end cuts the interval short, and rates over that stump say little. */
static bool is_stump(const struct writer *writer, const struct frame *frame)
{
    return writer->settings.closing_totals && frame->key &&
           frame->interval_ns < frame->schema->delay_ns / 2;
}

static bool write_last(struct writer *writer, struct buffer *out, struct error *err)
{
    const struct frame *frame =
        writer->skipped && writer->ledger
            ? frame_after_gap(writer->ledger, writer->last, writer->skipped, STALLED_READER)
            : frame_ref(writer->last);
    const bool ok = frame ? write_printout(writer, frame, out, err) : error_no_memory(err);

    frame_unref(frame);
    writer->skipped = 0;
    return ok;
}

static bool follow(struct writer *writer, const struct frame *frame, struct error *err)
{
    if (writer->ledger && !ledger_follow(writer->ledger, frame))
        return error_no_memory(err);
    for (size_t kind = 0; kind < SERIES_KIND_COUNT; kind++)
        if (writer->series[kind] && !series_set_follow(writer->series[kind], frame))
            return error_no_memory(err);
    if (!syscall_totals_follow(&writer->syscalls, frame, writer->last, err))
        return false;

    frame_unref(writer->last);
    writer->last = frame_ref(frame);
    writer->skipped += writer->last_skipped;
    writer->last_skipped = false;
    return true;
}

bool writer_add(struct writer *writer, const struct frame *frame, struct buffer *out,
                struct error *err)
{
    if (!follow(writer, frame, err))
        return false;
    writer->last_held = is_too_soon(writer, frame) || is_stump(writer, frame);
    return writer->last_held || write_last(writer, out, err);
}

bool writer_skip(struct writer *writer, const struct frame *frame, struct error *err)
{
    if (!follow(writer, frame, err))
        return false;
    writer->last_held = writer->last_skipped = true;
    return true;
}

bool writer_finish(struct writer *writer, struct buffer *out, struct error *err)
{
    const bool closing_totals = writer->settings.closing_totals;

    if (!writer->last || !(writer->last_held || closing_totals))
        return true;
    writer->settings.basis.totals |= closing_totals;
    return write_last(writer, out, err);
}
