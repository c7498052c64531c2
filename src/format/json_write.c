/* The order of the first keys matters to json_peek_frame(): all that it needs precedes "host".
 * Likewise all that json_read_overall() needs precedes "idle". */
#include "countertop/base/json_emit.h"

#include "countertop/base/limits.h"
#include "countertop/format/json.h"
#include "countertop/frame/abridge.h"
#include "countertop/frame/metric.h"
#include "format/json_count.h"
#include "format/json_holdups.h"
#include "format/json_syscalls.h"
#include "format/json_tree.h"
#include "format/printout.h"
#include <math.h>

enum {
    MAX_HALVINGS = 24 /* enough for as many threads as Linux can have */
};

static void put_if_counted(struct buffer *out, const char *key, uint64_t number,
                           enum quality quality)
{
    if (quality_has_value(quality))
        emit_u64(out, key, number);
    else
        emit_null(out, key);
}

static void put_id(struct buffer *out, const char *key, int64_t id)
{
    if (id == NO_ID)
        emit_null(out, key);
    else
        emit_i64(out, key, id);
}

/* A doubt is always spelled out, so that a script need not work it out. */
static void put_quality(struct buffer *out, const char *key, enum quality quality,
                        enum quality implied)
{
    if (quality != implied || quality == QUALITY_UNKNOWN || quality == QUALITY_ESTIMATE)
        emit_text(out, key, quality_names[quality]);
}

static void put_lifetime(struct buffer *out, const struct lifetime *lifetime)
{
    emit_open(out, "lifetime", '[');
    emit_u64(out, NULL, lifetime->count);
    emit_u64(out, NULL, lifetime->raw);
    emit_u64(out, NULL, lifetime->enabled_ns);
    emit_u64(out, NULL, lifetime->running_ns);
    buffer_putc(out, ']');
}

static void put_count(struct buffer *out, const char *name, const struct count *count,
                      const struct lifetime *lifetime)
{
    const bool has_delta = quality_has_value(count->quality);
    const bool has_total = quality_has_value(count->total_quality);

    emit_open(out, name, '{');
    put_if_counted(out, "delta", count->delta, count->quality);
    put_if_counted(out, "total", count->total, count->total_quality);
    if (count->quality != QUALITY_ABSENT || count->enabled_ns) {
        put_if_counted(out, "raw", count->raw, count->raw ? QUALITY_EXACT : count->quality);
        emit_u64(out, "enabled_ns", count->enabled_ns);
        emit_u64(out, "running_ns", count->running_ns);
    }
    if (has_total && count->raw_total != count->total)
        emit_u64(out, "raw_total", count->raw_total);
    put_quality(out, "quality", count->quality, implied_quality(count, has_delta));
    put_quality(out, "total_quality", count->total_quality,
                implied_total_quality(count, has_total));
    if (lifetime && (has_total || lifetime->enabled_ns || lifetime->running_ns))
        put_lifetime(out, lifetime);
    buffer_putc(out, '}');
}

static void put_busy(struct buffer *out, const struct count *busy)
{
    put_if_counted(out, "busy_ns", busy->delta, busy->quality);
    if (quality_has_value(busy->total_quality))
        emit_u64(out, "busy_total_ns", busy->total);
    put_quality(out, "busy_quality", busy->quality, busy->quality);
    put_quality(out, "busy_total_quality", busy->total_quality, busy->total_quality);
}

static void put_metrics(struct buffer *out, const struct frame *frame, const struct row *row)
{
    const struct schema *schema = frame->schema;
    bool estimated = false;

    emit_open(out, "metrics", '{');
    for (size_t i = 0; i < schema->metric_count; i++) {
        const struct value value = metric_value(frame, row, i, false);

        emit_real(out, schema->metrics[i].label.name,
                  quality_has_value(value.quality) ? value.number : NAN);
        estimated |= value.quality == QUALITY_ESTIMATE;
    }
    buffer_putc(out, '}');
    if (!estimated)
        return;
    emit_open(out, "estimated_metrics", '[');
    for (size_t i = 0; i < schema->metric_count; i++)
        if (metric_value(frame, row, i, false).quality == QUALITY_ESTIMATE)
            emit_text(out, NULL, schema->metrics[i].label.name);
    buffer_putc(out, ']');
}

/* Ends the object that the caller began with the row's identity. */
static void close_row(struct buffer *out, const struct frame *frame, const struct row *row,
                      bool is_socket)
{
    const struct schema *schema = frame->schema;

    if (row->socket != PLACE_UNKNOWN || is_socket)
        emit_i64(out, "socket", row->socket);
    emit_flag(out, "roamed", row->roamed);
    put_busy(out, &row->busy);
    emit_open(out, "counts", '{');
    for (size_t i = 0; i < schema->event_count; i++)
        if (row_lists_event(frame, row, i, is_socket))
            put_count(out, schema->events[i].label.name, row_count(schema, row, i),
                      row->lifetimes ? &row->lifetimes[i] : NULL);
    buffer_putc(out, '}');
    if (frame->syscalls != QUALITY_ABSENT && (row == &frame->all || row->syscalls.count))
        emit_syscalls(out, row->syscalls);
    put_metrics(out, frame, row);
    json_put_tree(out, frame, row);
    buffer_putc(out, '}');
}

static void put_row(struct buffer *out, const char *key, const struct frame *frame,
                    const struct row *row)
{
    emit_open(out, key, '{');
    close_row(out, frame, row, false);
}

static void put_cpu(struct buffer *out, const struct frame *frame, const struct cpu_row *cpu)
{
    emit_open(out, NULL, '{');
    emit_i64(out, "cpu", cpu->cpu);
    emit_bool(out, "online", cpu->online);
    if (cpu->offline_since_ns)
        emit_u64(out, "offline_since_ns", cpu->offline_since_ns);
    close_row(out, frame, &cpu->row, false);
}

static void put_shares(struct buffer *out, const struct frame *frame,
                       const struct thread_row *thread)
{
    emit_open(out, "by_cpu", '[');
    for (size_t i = 0; i < thread->by_cpu_count; i++) {
        emit_open(out, NULL, '{');
        emit_i64(out, "cpu", thread->by_cpu[i].cpu);
        close_row(out, frame, &thread->by_cpu[i].row, false);
    }
    buffer_putc(out, ']');
}

static void put_stays(struct buffer *out, const struct frame *frame,
                      const struct thread_row *thread)
{
    emit_open(out, "stays", '[');
    FOR_EACH_STAY (stay, thread) {
        emit_open(out, NULL, '{');
        put_id(out, "uid", stay->who.uid == (uint32_t)NO_ID ? NO_ID : (int64_t)stay->who.uid);
        put_id(out, "cpu", stay->who.cpu);
        emit_text(out, "cgroup", stay->who.cgroup);
        emit_text(out, "user", stay->who.user);
        if (stay->by_cpu_count)
            put_shares(out, frame, stay);
        close_row(out, frame, &stay->row, false);
    }
    buffer_putc(out, ']');
}

static void put_thread(struct buffer *out, const struct frame *frame,
                       const struct thread_row *thread)
{
    emit_open(out, NULL, '{');
    put_id(out, "tid", thread->who.tid);
    put_id(out, "pid", thread->who.pid);
    emit_u64(out, "start", thread->who.start_ns);
    put_id(out, "uid", thread->who.uid == (uint32_t)NO_ID ? NO_ID : (int64_t)thread->who.uid);
    emit_text(out, "comm", thread->who.comm);
    put_id(out, "cpu", thread->who.cpu);
    emit_bool(out, "exited", thread->who.exited);
    emit_text(out, "cgroup", thread->who.cgroup);
    emit_text(out, "process", thread->who.process);
    emit_text(out, "user", thread->who.user);
    if (thread->who.branch)
        put_id(out, "branch", thread->who.branch);
    if (thread->folded)
        emit_u64(out, "folded", thread->folded);
    if (thread->by_cpu_count)
        put_shares(out, frame, thread);
    if (thread->stay_count)
        put_stays(out, frame, thread);
    close_row(out, frame, &thread->row, false);
}

static void put_threads(struct buffer *out, const char *key, const struct frame *frame,
                        const struct thread_row *threads, size_t count)
{
    emit_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        put_thread(out, frame, &threads[i]);
    buffer_putc(out, ']');
}

static void put_processes(struct buffer *out, const struct frame *frame)
{
    emit_open(out, "processes", '[');
    FOR_EACH (process, frame->processes, frame->process_count) {
        if (!process->news)
            continue;
        emit_open(out, NULL, '{');
        emit_i64(out, "pid", process->pid);
        emit_u64(out, "start", process->start_ns);
        put_id(out, "ppid", process->ppid);
        emit_text(out, "name", process->name);
        emit_text_if_any(out, "command_line", process->command_line);
        emit_flag(out, "exited", process->exited);
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

static void put_containers(struct buffer *out, const struct frame *frame)
{
    if (!frame->container_count)
        return;
    emit_open(out, "containers", '[');
    for (size_t i = 0; i < frame->container_count; i++) {
        emit_open(out, NULL, '{');
        emit_text(out, "id", frame->containers[i].id);
        emit_text(out, "name", frame->containers[i].name);
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

static void put_event(struct buffer *out, const struct event_info *event)
{
    emit_open(out, NULL, '{');
    emit_text(out, "name", event->label.name);
    emit_text(out, "state", event_state_names[event->state]);
    emit_text(out, "unit", event->label.unit);
    emit_text_if_any(out, "reason", event->reason);
    emit_text_if_any(out, "remedy", event->remedy);
    emit_flag(out, "user_only", event->user_only);
    emit_text_if_any(out, "title", event->label.title);
    emit_text_if_any(out, "filter", event->label.filter);
    emit_text_if_any(out, "family", event->label.family);
    if (event->label.scale != 1)
        emit_real(out, "scale", event->label.scale);
    emit_flag(out, "level", event->label.level);
    emit_flag(out, "shared", event->label.shared);
    emit_flag(out, "site", event->label.site);
    emit_flag(out, "hidden", event->label.hidden);
    emit_text_if_any(out, "figure", figure_names[event->label.figure]);
    emit_text_if_any(out, "source", count_source_names[event->source]);
    if (event->thread_slot != NOT_SPLIT)
        emit_i64(out, "slot", event->thread_slot);
    buffer_putc(out, '}');
}

static void put_events(struct buffer *out, const struct frame *frame)
{
    const struct schema *schema = frame->schema;

    emit_open(out, "events", '[');
    for (size_t i = 0; i < schema->event_count; i++)
        put_event(out, &schema->events[i]);
    buffer_putc(out, ']');
    emit_u64(out, "thread_slots", schema->split_count);

    emit_open(out, "tallies", '{');
    for (size_t i = 0; i < schema->event_count; i++) {
        emit_open(out, schema->events[i].label.name, '{');
        emit_u64(out, "counted_ns", frame->tallies[i].counted_ns);
        emit_u64(out, "enabled_ns", frame->tallies[i].enabled_ns);
        emit_u64(out, "running_ns", frame->tallies[i].running_ns);
        buffer_putc(out, '}');
    }
    buffer_putc(out, '}');
}

static void put_topology(struct buffer *out, const struct topology *topology)
{
    emit_open(out, "topology", '[');
    FOR_EACH (place, topology->cpus, topology->count) {
        emit_open(out, NULL, '{');
        emit_i64(out, "cpu", place->cpu);
        put_id(out, "core", place->core);
        put_id(out, "socket", place->socket);
        put_id(out, "node", place->node);
        emit_text_if_any(out, "type", place->type);
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

static void put_formulas(struct buffer *out, const struct schema *schema)
{
    emit_open(out, "formulas", '[');
    for (size_t i = 0; i < schema->metric_count; i++) {
        const struct metric_label *label = &schema->metrics[i].label;

        emit_open(out, NULL, '{');
        emit_text(out, "name", label->name);
        emit_text(out, "formula", label->formula);
        emit_text_if_any(out, "title", label->title);
        emit_text_if_any(out, "unit", label->unit);
        if (label->scale != 1)
            emit_real(out, "scale", label->scale);
        emit_flag(out, "model", label->model);
        emit_u64(out, "after_events", schema->metrics[i].after_events);
        json_put_node_label(out, schema, i);
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

static void put_heading(struct buffer *out, const struct frame *frame)
{
    const struct schema *schema = frame->schema;

    buffer_putc(out, '{');
    emit_u64(out, "version", JSON_FRAME_VERSION);
    emit_u64(out, "seq", frame->seq);
    emit_seconds(out, "time", frame->time_ns);
    emit_seconds(out, "interval", frame->interval_ns);
    emit_u64(out, "time_ns", frame->time_ns);
    emit_u64(out, "interval_ns", frame->interval_ns);
    emit_flag(out, "key", frame->key);
    emit_text(out, "host", schema->host);
    emit_text(out, "engine", engine_names[schema->engine]);
    emit_text(out, "scope", schema->scope);
    emit_bool(out, "hotplug", frame->hotplug);
    emit_flag(out, "threads_missed", frame->threads_missed);
    emit_flag(out, "threads_missed_in_totals", frame->threads_missed_in_totals);
    put_quality(out, "syscalls_quality", frame->syscalls, frame->syscalls);
    emit_texts(out, "notes", frame->notes, frame->note_count);
    if (frame->self.known) {
        emit_open(out, "self", '{');
        emit_u64(out, "cpu_ns", frame->self.cpu_ns);
        emit_u64(out, "switch_ns", frame->self.switch_ns);
        buffer_putc(out, '}');
    }
    if (frame->key) {
        emit_text(out, "kernel", schema->kernel);
        emit_text(out, "command_line", schema->command_line);
        emit_u64(out, "delay_ns", schema->delay_ns);
        put_topology(out, &schema->topology);
        put_formulas(out, schema);
    }
    put_events(out, frame);
}

static void put_machine_rows(struct buffer *out, const struct frame *frame)
{
    put_row(out, "all", frame, &frame->all);
    put_row(out, "idle", frame, &frame->idle);
    put_row(out, "unattributed", frame, &frame->unattributed);
    emit_open(out, "cpus", '[');
    for (size_t i = 0; i < frame->cpu_count; i++)
        put_cpu(out, frame, &frame->cpus[i]);
    buffer_putc(out, ']');
    if (!frame->socket_count)
        return;
    emit_open(out, "sockets", '[');
    for (size_t i = 0; i < frame->socket_count; i++) {
        emit_open(out, NULL, '{');
        close_row(out, frame, &frame->sockets[i], true);
    }
    buffer_putc(out, ']');
}

static void put_resting(struct buffer *out, const struct frame *frame)
{
    put_threads(out, "resting", frame, frame->resting, frame->resting_count);
    if (frame->branch_count)
        put_threads(out, "branches", frame, frame->branches, frame->branch_count);
}

static void put_every_thread(struct buffer *out, const struct frame *frame)
{
    put_threads(out, "threads", frame, frame->threads, frame->thread_count);
    if (frame->key)
        put_resting(out, frame);
}

static void put_groups(struct buffer *out, const char *key, const char *kind,
                       const struct frame *frame, const struct listing *listing)
{
    emit_open(out, key, '[');
    FOR_EACH (entry, listing->entries, listing->count) {
        emit_open(out, NULL, '{');
        emit_text(out, "kind", kind);
        put_id(out, "id", entry->id);
        if (entry->tree)
            emit_u64(out, "depth", entry->tree->depth);
        emit_text(out, "name", entry->name);
        emit_u64(out, "members", entry->members);
        close_row(out, frame, entry->row, false);
    }
    buffer_putc(out, ']');
}

static void put_chosen_threads(struct buffer *out, const struct printout *printout)
{
    const struct format_settings *settings = printout->settings;
    const struct frame *frame = printout->frame;

    emit_u64(out, "matched", printout->threads.matched);
    emit_open(out, "threads", '[');
    for (size_t i = 0; i < printout->threads.count; i++)
        put_thread(out, frame, printout->threads.entries[i].thread);
    buffer_putc(out, ']');
    if (frame->key && !settings->filter && !settings->top && !settings->basis.totals)
        put_resting(out, frame);
}

static void put_printout(struct buffer *out, const struct printout *printout)
{
    const struct format_settings *settings = printout->settings;
    const struct frame *frame = printout->frame;

    put_heading(out, frame);
    put_machine_rows(out, frame);
    if (settings->cpus_by != GROUP_BY_CPU)
        put_groups(out, "cpu_groups", cpu_row_kinds[settings->cpus_by], frame, &printout->cpus);
    if (settings->group_by != GROUP_BY_THREAD) {
        emit_u64(out, "matched", printout->threads.matched);
        put_groups(out, "groups", thread_row_kinds[settings->group_by], frame, &printout->threads);
        put_every_thread(out, frame);
    } else if (settings->sort || settings->invert || settings->filter || settings->top) {
        put_chosen_threads(out, printout);
    } else {
        put_every_thread(out, frame);
    }
    put_processes(out, frame);
    put_containers(out, frame);
    put_holdups(out, frame);
    buffer_puts(out, "}\n");
}

/* What the reader would refuse is written again with fewer rows. */
static bool put_within_limit(struct buffer *out, const struct printout *printout, int halvings)
{
    const size_t start = out->length;

    put_printout(out, printout);
    if (out->length - start <= MAX_JSON_BYTES || halvings == MAX_HALVINGS)
        return true;
    buffer_set_length(out, start);

    struct printout half = *printout;
    half.frame = frame_halve(printout->frame);
    if (!half.frame)
        return false;
    half.threads.count =
        MIN(half.threads.count, half.frame->thread_count + half.frame->resting_count);
    half.cpus.count = MIN(half.cpus.count, half.frame->cpu_count);

    const bool ok = put_within_limit(out, &half, halvings + 1);
    frame_unref(half.frame);
    return ok;
}

bool json_write_printout(const struct printout *printout, struct buffer *out)
{
    return put_within_limit(out, printout, 0);
}

void json_write_frame(struct buffer *out, const struct frame *frame)
{
    static const struct format_settings everything;

    if (!json_write_printout(&(struct printout){.frame = frame, .settings = &everything}, out))
        out->failed = true;
}
