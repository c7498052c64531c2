#include "format/json_syscalls.h"

#include "countertop/base/json_emit.h"

/* Stands for the errors that a row counts and does not name. */
#define UNNAMED_ERROR "?"

void emit_syscalls(struct buffer *out, struct syscall_list list)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct syscall_table table = syscall_table_of(list, SYSCALLS_BY_NAME, &arena);

    emit_open(out, "syscalls", '{');
    FOR_EACH (row, table.rows, table.count) {
        emit_open(out, row->name, '{');
        emit_u64(out, "calls", row->calls);
        emit_u64(out, "errors", row->errors);
        emit_u64(out, "time_ns", row->time_ns);
        if (row->failure_count) {
            emit_open(out, "errnos", '{');
            for (size_t i = 0; i < row->failure_count; i++)
                emit_u64(out, row->failures[i].error, row->failures[i].calls);
            buffer_putc(out, '}');
        }
        buffer_putc(out, '}');
    }
    buffer_putc(out, '}');
    out->failed |= arena.failed;
}

static void add(struct json_input *in, struct syscall_sum *sum, struct syscall_count count,
                const char *error)
{
    count.error = error;
    if (!syscall_sum_add(sum, &(struct syscall_list){&count, 1, NULL}, NULL))
        input_no_memory(in);
}

static void read_call(struct json_input *in, const char *name, const json_t *call,
                      struct syscall_sum *sum)
{
    json_t *errnos = input_object(in, call, "errnos");
    const uint64_t calls = input_u64(in, call, "calls", 0);
    uint64_t errors = input_u64(in, call, "errors", 0);
    struct syscall_count count = {
        .name = name,
        .calls = calls - errors,
        .time_ns = input_u64(in, call, "time_ns", 0),
    };

    if (errors > calls)
        input_fail(in, "errors", "are more than the calls");
    add(in, sum, count, "");
    count.time_ns = 0;
    for (void *at = json_object_iter(errnos); at; at = json_object_iter_next(errnos, at)) {
        const char *error = json_object_iter_key(at);

        count.calls = input_u64(in, errnos, error, 0);
        if (count.calls > errors)
            input_fail(in, "errnos", "are more than the errors");
        errors -= count.calls;
        add(in, sum, count, *error ? error : UNNAMED_ERROR);
    }
    count.calls = errors;
    if (errors)
        add(in, sum, count, UNNAMED_ERROR);
}

struct syscall_list input_syscalls(struct json_input *in, const json_t *row, struct arena *arena)
{
    json_t *calls = input_object(in, row, "syscalls");
    AUTO(syscall_sum_free) struct syscall_sum sum = {0};

    for (void *at = json_object_iter(calls); at; at = json_object_iter_next(calls, at))
        read_call(in, json_object_iter_key(at), input_object(in, calls, json_object_iter_key(at)),
                  &sum);

    const struct syscall_list all = syscall_sum_list(&sum);
    return syscall_list_copy(&all, arena);
}
