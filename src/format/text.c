/* Tables for people. Numbers are written in full and names come last, so awk can read them too. */
#include "countertop/format/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "countertop/base/clock.h"
#include "format/printout.h"
#include "format/text_tree.h"

enum {
    MAX_TEXT_COLUMNS = 32 /* of events and metrics; with more, each gets a line */
};

/* A row of a table, or with --by-counter a column. */
struct subject {
    const struct row *row;
    const char *id;
    const char *name;
    const struct listing_entry *entry; /* NULL for a row of the frame's own */
};

struct subjects {
    const char *id_heading;
    const char *name_heading;
    bool places; /* show each thread's process and CPU */
    struct subject *items;
    size_t count;
};

struct columns {
    struct column *items;
    size_t count;
    size_t in_schema; /* before those that are 0 were hidden */
};

static const struct {
    const char *id, *name;
} thread_headings[THREAD_GROUPING_COUNT] = {
    [GROUP_BY_THREAD] = {"TID", "NAME"},       [GROUP_BY_PROCESS] = {"PID", "NAME"},
    [GROUP_BY_NAME] = {"THREADS", "NAME"},     [GROUP_BY_USER] = {"UID", "USER"},
    [GROUP_BY_CGROUP] = {"THREADS", "CGROUP"}, [GROUP_BY_CONTAINER] = {"THREADS", "CONTAINER"},
    [GROUP_BY_UNIT] = {"THREADS", "UNIT"},
};

static const char *const cpu_id_headings[CPU_GROUPING_COUNT] = {
    [GROUP_BY_CPU] = "CPU",   [GROUP_BY_CORE] = "CORE",      [GROUP_BY_SOCKET] = "SOCKET",
    [GROUP_BY_NODE] = "NODE", [GROUP_BY_CORE_TYPE] = "TYPE",
};

static const char *why_no_value(const struct schema *schema, struct column column,
                                struct value value)
{
    if (value.no_activity)
        return "none";
    if (value.quality == QUALITY_UNKNOWN)
        return "?";
    if (column.kind != COLUMN_EVENT || schema->events[column.index].state == EVENT_ENABLED)
        return "-";
    return event_state_names[schema->events[column.index].state];
}

void text_add_real(struct table *table, const char *mark, double number)
{
    const double size = fabs(number);

    if (size >= 1e20 || (size > 0 && size < 0.1))
        table_printf(table, "%s%.3g", mark, number);
    else
        table_printf(table, "%s%.*f", mark,
                     size >= 100 || size == 0 ? 0
                     : size >= 10             ? 1
                                              : 2,
                     number);
}

void text_add_value(struct table *table, const struct frame *frame, const struct row *row,
                    struct column column, struct basis basis)
{
    const struct schema *schema = frame->schema;
    const struct value value = column_value(frame, row, column, basis);
    const char *mark = value.quality == QUALITY_ESTIMATE ? "~" : "";

    if (!quality_has_value(value.quality)) {
        table_add(table, why_no_value(schema, column, value));
    } else if (basis.totals && column.kind == COLUMN_EVENT &&
               schema->events[column.index].label.scale == 1) {
        /* Not by way of a double, which would round it. */
        const struct count *count = row_count(schema, row, column.index);

        table_printf(table, "%s%" PRIu64, mark, basis.raw ? count->raw_total : count->total);
    } else if (column_is_share_of_time(schema, column, basis)) {
        text_add_real(table, mark, value.number * PERCENT_OF_A_SECOND);
    } else {
        text_add_real(table, mark, value.number);
    }
}

static void add_column_name(struct table *table, const struct printout *printout,
                            struct column column)
{
    const struct schema *schema = printout->frame->schema;
    const char *name = (printout->settings->terse ? column_title : column_name)(schema, column);
    const char *mark = "";
    const char *unit = "";

    if (column.kind == COLUMN_EVENT) {
        mark = schema->events[column.index].user_only ? ":u" : "";
        unit = column_is_share_of_time(schema, column, printout->settings->basis)
                   ? "%"
                   : schema->events[column.index].label.unit;
        if (!printout->settings->basis.totals && strcmp(unit, "Joules") == 0)
            unit = "W";
    } else if (column.kind == COLUMN_METRIC) {
        mark = schema->metrics[column.index].label.model ? "(model)" : "";
        unit = schema->metrics[column.index].label.unit;
    } else if (printout->settings->basis.totals) {
        name = "CPU-time";
        unit = "s";
    }
    if (*unit)
        table_printf(table, "%s%s[%s]", name, mark, unit);
    else
        table_printf(table, "%s%s", name, mark);
}

static void add_id(struct table *table, int32_t id)
{
    if (id == NO_ID)
        table_add(table, "-");
    else
        table_printf(table, "%" PRId32, id);
}

static void add_place(struct table *table, const struct listing_entry *entry)
{
    const bool single = entry && entry->id != NO_ID;

    add_id(table, single ? entry->thread->who.pid : NO_ID);
    if (single && entry->thread->by_cpu_count > 1)
        table_add(table, "*");
    else
        add_id(table, single ? entry->thread->who.cpu : NO_ID);
}

static void add_id_headings(struct table *table, const struct subjects *subjects)
{
    table_printf(table, "%7s", subjects->id_heading);
    if (subjects->places)
        TABLE_ADD(table, "PID", "CPU");
}

static void add_ids(struct table *table, const struct subjects *subjects,
                    const struct subject *subject)
{
    table_add(table, subject->id);
    if (subjects->places)
        add_place(table, subject->entry);
}

static void put_by_row(const struct printout *printout, const struct subjects *subjects,
                       const struct columns *columns, struct buffer *out)
{
    struct table table = {
        .columns = columns->count + (subjects->places ? 4 : 2),
        .charset = printout->settings->charset,
    };

    add_id_headings(&table, subjects);
    for (size_t i = 0; i < columns->count; i++)
        add_column_name(&table, printout, columns->items[i]);
    table_add(&table, subjects->name_heading);

    for (size_t row = 0; row < subjects->count; row++) {
        const struct subject *subject = &subjects->items[row];

        add_ids(&table, subjects, subject);
        for (size_t i = 0; i < columns->count; i++)
            text_add_value(&table, printout->frame, subject->row, columns->items[i],
                           printout->settings->basis);
        table_add(&table, subject->name);
    }
    table_finish(&table, out);
}

static void put_by_counter(const struct printout *printout, const struct subjects *subjects,
                           const struct columns *columns, struct buffer *out)
{
    struct table table = {
        .columns = subjects->count + 2,
        .left_aligned = 1,
        .charset = printout->settings->charset,
    };

    table_add(&table, subjects->id_heading);
    for (size_t i = 0; i < subjects->count; i++)
        table_add(&table, subjects->items[i].id);
    table_add(&table, "");
    if (*subjects->name_heading) {
        table_add(&table, subjects->name_heading);
        for (size_t i = 0; i < subjects->count; i++)
            table_add(&table, subjects->items[i].name);
        table_add(&table, "");
    }
    for (size_t row = 0; row < columns->count; row++) {
        add_column_name(&table, printout, columns->items[row]);
        for (size_t i = 0; i < subjects->count; i++)
            text_add_value(&table, printout->frame, subjects->items[i].row, columns->items[row],
                           printout->settings->basis);
        table_add(&table, "");
    }
    table_finish(&table, out);
}

/* A line for each count that is not 0: threads are too many to be columns, and so are the events.
 */
static void put_by_count(const struct printout *printout, const struct subjects *subjects,
                         const struct columns *columns, struct buffer *out)
{
    const struct basis basis = printout->settings->basis;
    struct table table = {.columns = subjects->places ? 6 : 4,
                          .charset = printout->settings->charset};

    add_id_headings(&table, subjects);
    TABLE_ADD(&table, "COUNTER", "VALUE", subjects->name_heading);
    for (size_t row = 0; row < subjects->count; row++) {
        const struct subject *subject = &subjects->items[row];

        for (size_t i = 0; i < columns->count; i++) {
            const struct column column = columns->items[i];
            const struct value value = column_value(printout->frame, subject->row, column, basis);

            if (column.kind != COLUMN_BUSY &&
                (text_is_zero(value) || value.quality == QUALITY_ABSENT))
                continue;
            add_ids(&table, subjects, subject);
            add_column_name(&table, printout, column);
            text_add_value(&table, printout->frame, subject->row, column, basis);
            table_add(&table, subject->name);
        }
    }
    table_finish(&table, out);
}

static void add_subject(struct subjects *subjects, const struct row *row, const char *id,
                        const char *name, const struct listing_entry *entry)
{
    subjects->items[subjects->count++] =
        (struct subject){row, id ? id : "", name ? name : "", entry};
}

static struct subjects list_cpus(const struct printout *printout)
{
    const struct frame *frame = printout->frame;
    const enum cpu_grouping grouping = printout->settings->cpus_by;
    struct arena *arena = printout->scratch;
    struct subjects subjects = {
        .id_heading = cpu_id_headings[grouping],
        .name_heading = "",
        .items = ARENA_NEW(arena, struct subject, 1 + printout->cpus.count + frame->socket_count),
    };

    if (!subjects.items)
        return subjects;
    add_subject(&subjects, &frame->all, "all", "", NULL);
    for (size_t i = 0; !printout->settings->terse && i < printout->cpus.count; i++) {
        const struct listing_entry *entry = &printout->cpus.entries[i];
        const char *id = *entry->name ? entry->name : "-";

        if (entry->id != NO_ID)
            id = arena_printf(arena, "%" PRId64, entry->id);
        add_subject(&subjects, entry->row, id, entry->exited ? "offline" : "", entry);
    }
    for (size_t i = 0; grouping != GROUP_BY_SOCKET && i < frame->socket_count; i++)
        add_subject(&subjects, &frame->sockets[i],
                    arena_printf(arena, "socket%" PRId32, frame->sockets[i].socket), "", NULL);
    return subjects;
}

static void add_thread(const struct printout *printout, struct subjects *subjects,
                       const struct listing_entry *entry)
{
    const enum thread_grouping grouping = printout->settings->group_by;
    const struct process *process =
        printout->settings->show_commands ? listing_process_of(printout->frame, entry) : NULL;
    const char *name = process && *process->command_line ? process->command_line
                       : *entry->name                    ? entry->name
                                                         : "-";
    const char *id = "-";

    if (entry->tree)
        name =
            arena_printf(printout->scratch, "%*s%s", 2 * (int)entry->tree->depth, "", name) ?: "";
    if (grouping == GROUP_BY_NAME || grouping >= GROUP_BY_CGROUP)
        id = arena_printf(printout->scratch, "%" PRIu32, entry->members);
    else if (entry->id != NO_ID)
        id = arena_printf(printout->scratch, "%" PRId64, entry->id);
    if (entry->members > 1 && entry->kind >= ENTRY_EXITED_THREADS)
        name = arena_printf(printout->scratch, "%s (%" PRIu32 " exited)", name, entry->members);
    else if (entry->exited && !printout->settings->terse)
        name = arena_printf(printout->scratch, "%s (exited)", name);
    add_subject(subjects, entry->row, id, name, entry);
}

bool text_is_zero(struct value value)
{
    return quality_has_value(value.quality) ? value.number == 0 : value.no_activity;
}

static bool has_events(const struct printout *printout, const struct row *row)
{
    for (uint32_t i = 0; i < printout->frame->schema->event_count; i++) {
        const struct column column = {COLUMN_EVENT, i};

        if (column_value(printout->frame, row, column, printout->settings->basis).number != 0)
            return true;
    }
    return false;
}

static struct subjects list_threads(const struct printout *printout)
{
    const struct format_settings *settings = printout->settings;
    struct subjects subjects = {
        .id_heading = thread_headings[settings->group_by].id,
        .name_heading = thread_headings[settings->group_by].name,
        .places = settings->group_by == GROUP_BY_THREAD,
        .items = ARENA_NEW(printout->scratch, struct subject, printout->threads.count + 2),
    };

    if (!subjects.items)
        return subjects;
    for (size_t i = 0; i < printout->threads.count; i++)
        add_thread(printout, &subjects, &printout->threads.entries[i]);
    if (settings->filter || settings->top)
        return subjects;
    if (has_events(printout, &printout->frame->idle))
        add_subject(&subjects, &printout->frame->idle, "-", "(idle)", NULL);
    if (has_events(printout, &printout->frame->unattributed))
        add_subject(&subjects, &printout->frame->unattributed, "-", "(unattributed)", NULL);
    return subjects;
}

static struct columns choose_columns(const struct printout *printout)
{
    const struct schema *schema = printout->frame->schema;
    struct columns columns = {0};

    columns.items = schema_columns(schema, printout->scratch, &columns.in_schema);
    for (size_t i = 0; i < columns.in_schema; i++) {
        const struct column column = columns.items[i];

        if (!printout->settings->hide_zero || column.kind == COLUMN_BUSY ||
            !text_is_zero(column_value(printout->frame, &printout->frame->all, column,
                                       printout->settings->basis)))
            columns.items[columns.count++] = column;
    }
    return columns;
}

static void put_terse_title(const struct printout *printout, struct buffer *out)
{
    buffer_printf(out, "countertop  %s  ",
                  printout->settings->basis.totals ? "totals" : "rates per second");
    text_escape(out, printout->frame->schema->scope, printout->settings->charset);
    buffer_putc(out, '\n');
}

static void put_title(const struct printout *printout, struct buffer *out)
{
    const struct frame *frame = printout->frame;
    const struct basis basis = printout->settings->basis;
    const time_t seconds = (time_t)(frame->time_ns / NS_PER_SECOND);
    struct table line = {.columns = 1, .charset = printout->settings->charset};
    struct tm local;
    char when[40] = "";

    if (localtime_r(&seconds, &local))
        strftime(when, sizeof when, "%F %T", &local);
    table_printf(&line, "countertop  %s  %s  interval %.3fs  %s%s  %s  engine %s%s",
                 frame->schema->host, when, (double)frame->interval_ns / (double)NS_PER_SECOND,
                 basis.raw ? "raw " : "", basis.totals ? "totals" : "rates per second",
                 frame->schema->scope, engine_names[frame->schema->engine],
                 frame->hotplug ? "  hotplug happened" : "");
    table_finish(&line, out);
}

/* What the numbers do not tell: how much of an estimate was counted, and which totals stand still.
 */
static void put_states(const struct printout *printout, const char *separator, struct buffer *out)
{
    const struct schema *schema = printout->frame->schema;
    const size_t start = out->length;

    for (size_t i = 0; i < schema->event_count; i++) {
        const double coverage = event_coverage(printout->frame, &printout->frame->all, i,
                                               printout->settings->basis.totals);
        const bool disabled = schema->events[i].state == EVENT_DISABLED;

        if (!disabled && !(coverage < 1))
            continue;
        buffer_puts(out, out->length > start ? separator : "");
        text_escape(out, schema->events[i].label.name, printout->settings->charset);
        if (coverage < 1)
            buffer_printf(out, " counted %.0f%%", floor(100 * coverage));
        buffer_puts(out, disabled ? " disabled" : "");
    }
    buffer_puts(out, out->length > start ? "\n" : "");
}

static void add_syscall_number(struct table *table, const struct printout *printout,
                               uint64_t number, double unit)
{
    const struct frame *frame = printout->syscalls;
    const char *mark = frame->syscalls == QUALITY_ESTIMATE ? "~" : "";

    if (!printout->settings->basis.totals)
        text_add_real(table, mark,
                      (double)number * unit * NS_PER_SECOND / (double)MAX(frame->interval_ns, 1));
    else if (unit == 1)
        table_printf(table, "%s%" PRIu64, mark, number);
    else
        text_add_real(table, mark, (double)number * unit);
}

static void add_syscalls(struct table *table, const struct printout *printout,
                         const struct subject *subject)
{
    const struct syscall_table calls =
        syscall_table_of(subject->row->syscalls, SYSCALLS_BY_CALLS, printout->scratch);

    for (const struct syscall_row *row = calls.rows; row && row < calls.rows + calls.count; row++) {
        TABLE_ADD(table, subject->id, row->name);
        add_syscall_number(table, printout, row->calls, 1);
        add_syscall_number(table, printout, row->errors, 1);
        add_syscall_number(table, printout, row->time_ns, 1.0 / NS_PER_SECOND);
        table_add(table, row->commonest ? row->commonest->error : "-");
        table_add(table, subject->name);
    }
}

static void put_syscalls(const struct printout *printout, struct buffer *out)
{
    const struct format_settings *settings = printout->settings;
    const struct frame *frame = printout->syscalls;
    struct table table = {.columns = 7, .charset = settings->charset};
    struct subjects subjects = {
        .items = ARENA_NEW(printout->scratch, struct subject, printout->callers.count + 2),
    };

    if (!subjects.items)
        return;
    add_subject(&subjects, &frame->all, "all", "", NULL);
    for (size_t i = 0; i < printout->callers.count; i++)
        add_thread(printout, &subjects, &printout->callers.entries[i]);
    if (!settings->filter && !settings->top)
        add_subject(&subjects, &frame->unattributed, "-", "(unattributed)", NULL);

    table_printf(&table, "%7s", thread_headings[settings->group_by].id);
    TABLE_ADD(&table, "SYSCALL", "CALLS", "ERRORS", "TIME[s]", "ERROR",
              thread_headings[settings->group_by].name);
    for (size_t i = 0; i < subjects.count; i++)
        add_syscalls(&table, printout, &subjects.items[i]);
    buffer_putc(out, '\n');
    table_finish(&table, out);
}

bool text_write_printout(const struct printout *printout, struct buffer *out)
{
    const struct columns columns = choose_columns(printout);
    const struct subjects cpus = list_cpus(printout);
    const struct subjects threads = list_threads(printout);
    const bool by_counter = printout->settings->by_counter;
    /* The schema decides, so that --hide-zero does not change the layout from frame to frame. */
    const bool many = columns.in_schema > 1 + MAX_TEXT_COLUMNS;

    buffer_puts(out, printout->first ? "" : "\n");
    if (printout->settings->terse)
        put_terse_title(printout, out);
    else
        put_title(printout, out);
    put_states(printout, many ? "\n" : ", ", out);
    if (cpus.count) {
        buffer_putc(out, '\n');
        (by_counter || many ? put_by_counter : put_by_row)(printout, &cpus, &columns, out);
    }
    if (threads.count) {
        buffer_putc(out, '\n');
        (by_counter ? put_by_counter
         : many     ? put_by_count
                    : put_by_row)(printout, &threads, &columns, out);
    }
    if (printout->threads.matched > printout->threads.count)
        buffer_printf(out, "(and %zu more)\n", printout->threads.matched - printout->threads.count);
    if (printout->syscalls)
        put_syscalls(printout, out);
    text_put_tree(printout, out);
    return true;
}
