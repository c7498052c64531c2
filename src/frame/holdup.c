#include "countertop/frame/holdup.h"

#include <string.h>

#include "countertop/frame/cgroup_path.h"

struct holdup holdup_copy(struct arena *arena, const struct holdup *holdup)
{
    return (struct holdup){holdup->tid, holdup->pid, schema_copy_text(arena, holdup->cgroup),
                           schema_copy_text(arena, holdup->limit),
                           schema_copy_text(arena, holdup->function)};
}

static bool is_named_for(const struct frame *frame, const char *cgroup,
                         const struct listing_entry *entry)
{
    struct arena arena = {0};
    const char *name = entry->kind == ENTRY_UNIT ? cgroup_unit_name(cgroup, &arena)
                                                 : cgroup_container_name(frame, cgroup, &arena);
    const bool same = !arena.failed && strcmp(name, entry->name) == 0;

    arena_free(&arena);
    return same;
}

static bool is_member(const struct frame *frame, const struct holdup *holdup,
                      const struct listing_entry *entry)
{
    switch (entry->kind) {
    case ENTRY_THREAD:
        return !entry->exited && holdup->tid == entry->id;
    case ENTRY_PROCESS:
    case ENTRY_BRANCH:
        return !entry->exited && holdup->pid == entry->id;
    case ENTRY_CGROUP:
        return strcmp(holdup->cgroup, entry->name) == 0;
    case ENTRY_CGROUP_BRANCH:
        return strcmp(holdup->cgroup, entry->name) == 0 ||
               (*holdup->limit && strcmp(holdup->limit, entry->name) == 0) ||
               (entry->tree && entry->tree->folded && cgroup_lies_in(holdup->cgroup, entry->name));
    case ENTRY_CONTAINER:
    case ENTRY_UNIT:
        return is_named_for(frame, holdup->cgroup, entry);
    default:
        return false;
    }
}

const struct holdup *holdup_by_limit(const struct frame *frame, const struct listing_entry *entry)
{
    for (size_t i = 0; i < frame->holdup_count; i++)
        if (*frame->holdups[i].limit && is_member(frame, &frame->holdups[i], entry))
            return &frame->holdups[i];
    return NULL;
}

const struct holdup *holdup_in_kernel(const struct frame *frame, const struct listing_entry *entry)
{
    for (size_t i = 0; i < frame->holdup_count; i++)
        if (*frame->holdups[i].function && is_member(frame, &frame->holdups[i], entry))
            return &frame->holdups[i];
    return NULL;
}

const struct cpu_limit *cpu_limit_on(const struct frame *frame, const char *cgroup)
{
    for (size_t i = 0; i < frame->limit_count; i++)
        if (strcmp(frame->limits[i].cgroup, cgroup) == 0)
            return &frame->limits[i];
    return NULL;
}
