#include "countertop/frame/holdup.h"

#include <string.h>

#include "countertop/base/text.h"

struct holdup holdup_copy(struct arena *arena, const struct holdup *holdup)
{
    return (struct holdup){holdup->tid, holdup->pid, schema_copy_text(arena, holdup->cgroup),
                           schema_copy_text(arena, holdup->limit),
                           schema_copy_text(arena, holdup->function)};
}

static bool is_member(const struct holdup *holdup, const struct listing_entry *entry)
{
    if (!entry->thread || entry->exited)
        return false;
    if (entry->kind == ENTRY_THREAD)
        return holdup->tid == entry->id;
    if (entry->kind == ENTRY_PROCESS || entry->kind == ENTRY_BRANCH)
        return holdup->pid == entry->id;
    return entry->kind >= ENTRY_CGROUP && entry->kind <= ENTRY_UNIT &&
           strcmp(holdup->cgroup, entry->thread->who.cgroup) == 0;
}

const struct holdup *holdup_by_limit(const struct frame *frame, const struct listing_entry *entry)
{
    for (size_t i = 0; i < frame->holdup_count; i++)
        if (*frame->holdups[i].limit && is_member(&frame->holdups[i], entry))
            return &frame->holdups[i];
    return NULL;
}

const struct holdup *holdup_in_kernel(const struct frame *frame, const struct listing_entry *entry)
{
    for (size_t i = 0; i < frame->holdup_count; i++)
        if (*frame->holdups[i].function && is_member(&frame->holdups[i], entry))
            return &frame->holdups[i];
    return NULL;
}

const struct cpu_limit *cpu_limit_over(const struct frame *frame, const char *cgroup)
{
    const struct cpu_limit *nearest = NULL;

    for (size_t i = 0; i < frame->limit_count; i++) {
        const struct cpu_limit *limit = &frame->limits[i];
        const char *rest = text_after(cgroup, limit->cgroup);

        if (rest && (!*rest || *rest == '/' || strcmp(limit->cgroup, "/") == 0) &&
            (!nearest || strlen(limit->cgroup) > strlen(nearest->cgroup)))
            nearest = limit;
    }
    return nearest;
}

const struct row *row_with_throttling(const struct frame *frame, const struct row *row,
                                      const char *cgroup, struct arena *arena)
{
    const int event = schema_find_figure(frame->schema, FIGURE_THROTTLED_TIME);
    const struct cpu_limit *limit = event >= 0 ? cpu_limit_over(frame, cgroup) : NULL;

    if (!limit || !row)
        return row;

    struct row *wide = ARENA_NEW(arena, struct row, 1);
    if (!wide || !row_init(wide, ROW_WIDE, frame->schema, arena))
        return NULL;
    row_add(frame->schema, wide, row);
    wide->socket = row->socket;
    wide->roamed = row->roamed;

    struct count *count = &wide->counts[event];
    if (frame->all.counts && frame->all.counts[event].quality != QUALITY_ABSENT)
        *count = count_exact(limit->throttled_ns, frame->interval_ns);
    count->total = count->raw_total = limit->throttled_total_ns;
    count->total_quality = QUALITY_EXACT;
    return wide;
}
