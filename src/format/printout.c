#include "format/printout.h"

#include "countertop/base/limits.h"

const char *const thread_row_kinds[THREAD_GROUPING_COUNT] = {
    [GROUP_BY_THREAD] = "thread", [GROUP_BY_PROCESS] = "process",
    [GROUP_BY_NAME] = "name",     [GROUP_BY_USER] = "user",
    [GROUP_BY_CGROUP] = "cgroup", [GROUP_BY_CONTAINER] = "container",
    [GROUP_BY_UNIT] = "unit",
};

const char *const cpu_row_kinds[CPU_GROUPING_COUNT] = {
    [GROUP_BY_CPU] = "cpu",   [GROUP_BY_CORE] = "core",      [GROUP_BY_SOCKET] = "socket",
    [GROUP_BY_NODE] = "node", [GROUP_BY_CORE_TYPE] = "type",
};

const struct lifetime *row_lifetime(const struct frame *frame, const struct row *row, size_t event)
{
    if (!row->lifetimes)
        return NULL;

    /* Where a narrow scope has not run yet, no time has passed and the count is a true 0. */
    const bool counted = row->lifetimes[event].running_ns ||
                         quality_has_value(row_count(frame->schema, row, event)->total_quality);
    return counted ? &row->lifetimes[event] : NULL;
}

bool row_lists_event(const struct frame *frame, const struct row *row, size_t event, bool is_socket)
{
    const struct schema *schema = frame->schema;
    const struct event_info *info = &schema->events[event];

    if (!row->counts)
        return false;
    if (row == &frame->all || row_count(schema, row, event)->total_quality != QUALITY_ABSENT ||
        row_count(schema, row, event)->quality != QUALITY_ABSENT)
        return true;
    if (info->label.shared != is_socket)
        return false;
    /* Hundreds of events that no thread can have would outweigh the ones that it has. */
    return !row->narrow || info->thread_slot != NOT_SPLIT ||
           schema->event_count <= MAX_SPLIT_EVENTS;
}
