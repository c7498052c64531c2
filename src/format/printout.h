/* What a writer hands to a format: one frame, with the rows that the user asked for.
 * To add a format, write one function of this kind and give it a row in writer.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/base/arena.h"
#include "countertop/base/buffer.h"
#include "countertop/base/hashmap.h"
#include "countertop/format/settings.h"

struct printout {
    const struct frame *frame;
    const struct format_settings *settings;
    bool first;
    struct listing cpus; /* these two are empty in a format that exports */
    struct listing threads;
    struct series_set *series[SERIES_KIND_COUNT]; /* NULL unless asked for */
    /* For text: the frame whose system calls to write, which for totals is a sum, or NULL; and its
     * threads, listed like those above. */
    const struct frame *syscalls;
    struct listing callers;
    struct syscall_list syscall_lifetime; /* of `all`, since the first frame */
    struct arena *scratch;                /* emptied after each printout */
    struct hashmap *memory; /* the format's own, from printout to printout: zeroed at first */
};

bool text_write_printout(const struct printout *printout, struct buffer *out);
bool json_write_printout(const struct printout *printout, struct buffer *out);
bool csv_write_printout(const struct printout *printout, struct buffer *out);
bool prometheus_write_printout(const struct printout *printout, struct buffer *out);
bool collectd_write_printout(const struct printout *printout, struct buffer *out);

/* What a row of a listing is: "thread", "process", "cpu", "node"... */
extern const char *const thread_row_kinds[THREAD_GROUPING_COUNT];
extern const char *const cpu_row_kinds[CPU_GROUPING_COUNT];

/* The sums since the start; NULL if the event has never been counted on this row. */
const struct lifetime *row_lifetime(const struct frame *frame, const struct row *row, size_t event);

/* Whether a format that goes event by event names this one on this row, with or without a value. */
bool row_lists_event(const struct frame *frame, const struct row *row, size_t event,
                     bool is_socket);
