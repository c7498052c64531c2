/* RFC 4180: one record for each row and event. */

#include "countertop/base/field.h"
#include "format/printout.h"

#define HEADER "time,interval,kind,id,name,event,state,delta,total,raw,enabled_ns,running_ns\r\n"

struct sheet {
    const struct frame *frame;
    struct buffer *out;
    struct buffer lead;  /* the fields that all records of one row share */
    size_t stamp_length; /* of its start, which all rows share */
};

static void put_text(struct buffer *out, const char *text)
{
    buffer_putc(out, ',');
    field_csv(out, text);
}

static void put_number(struct buffer *out, uint64_t number, bool known)
{
    buffer_putc(out, ',');
    if (known)
        buffer_put_u64(out, number);
}

static void put_record(struct sheet *sheet, const struct event_info *event,
                       const struct count *count)
{
    struct buffer *out = sheet->out;

    buffer_add(out, sheet->lead.data, sheet->lead.length);
    put_text(out, event->label.name);
    put_text(out, event_state_names[event->state]);
    put_number(out, count->delta, quality_has_value(count->quality));
    put_number(out, count->total, quality_has_value(count->total_quality));
    put_number(out, count->raw, quality_has_value(count->quality));
    put_number(out, count->enabled_ns, count->quality != QUALITY_ABSENT);
    put_number(out, count->running_ns, count->quality != QUALITY_ABSENT);
    buffer_puts(out, "\r\n");
}

static void put_syscall_record(struct sheet *sheet, const char *name, uint64_t number)
{
    const struct event_info event = {.label.name = name ?: ""};
    const struct count count = count_exact(number, sheet->frame->interval_ns);

    put_record(sheet, &event, &count);
}

static void put_syscalls(struct sheet *sheet, const struct row *row)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct syscall_table table = syscall_table_of(row->syscalls, SYSCALLS_BY_NAME, &arena);

    FOR_EACH (call, table.rows, table.count) {
        put_syscall_record(sheet, arena_printf(&arena, "syscall.%s.calls", call->name),
                           call->calls);
        put_syscall_record(sheet, arena_printf(&arena, "syscall.%s.errors", call->name),
                           call->errors);
        put_syscall_record(sheet, arena_printf(&arena, "syscall.%s.time_ns", call->name),
                           call->time_ns);
    }
    sheet->out->failed |= arena.failed;
}

static void put_row(struct sheet *sheet, const char *kind, int64_t id, const char *name,
                    const struct row *row, bool is_socket)
{
    const struct frame *frame = sheet->frame;
    struct buffer *lead = &sheet->lead;

    buffer_set_length(lead, sheet->stamp_length);
    put_text(lead, kind);
    put_number(lead, (uint64_t)id, id >= 0);
    put_text(lead, name);
    sheet->out->failed |= lead->failed;

    for (size_t i = 0; i < frame->schema->event_count; i++)
        if (row_lists_event(frame, row, i, is_socket))
            put_record(sheet, &frame->schema->events[i], row_count(frame->schema, row, i));
    if (row->syscalls.count)
        put_syscalls(sheet, row);
}

static void put_listing(struct sheet *sheet, const char *kind, const struct listing *listing)
{
    FOR_EACH (entry, listing->entries, listing->count)
        put_row(sheet, kind, entry->id, entry->name, entry->row, false);
}

bool csv_write_printout(const struct printout *printout, struct buffer *out)
{
    const struct frame *frame = printout->frame;
    struct sheet sheet = {.frame = frame, .out = out};

    field_seconds(&sheet.lead, frame->time_ns);
    buffer_putc(&sheet.lead, ',');
    field_seconds(&sheet.lead, frame->interval_ns);
    sheet.stamp_length = sheet.lead.length;
    if (printout->first)
        buffer_puts(out, HEADER);
    put_row(&sheet, "all", NO_ID, "", &frame->all, false);
    put_listing(&sheet, cpu_row_kinds[printout->settings->cpus_by], &printout->cpus);
    for (size_t i = 0; printout->settings->cpus_by != GROUP_BY_SOCKET && i < frame->socket_count;
         i++)
        put_row(&sheet, "socket", frame->sockets[i].socket, "", &frame->sockets[i], true);
    put_listing(&sheet, thread_row_kinds[printout->settings->group_by], &printout->threads);
    put_row(&sheet, "idle", NO_ID, "", &frame->idle, false);
    put_row(&sheet, "unattributed", NO_ID, "", &frame->unattributed, false);
    buffer_free(&sheet.lead);
    return true;
}
