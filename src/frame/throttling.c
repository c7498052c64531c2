#include "countertop/frame/throttling.h"

#include <string.h>

struct limit_in_group {
    uint64_t group;
    uint64_t limit;
};

struct throttling throttling_begin(const struct frame *frame)
{
    struct throttling throttling = {
        .frame = frame,
        .event = schema_find_figure(frame->schema, FIGURE_THROTTLED_TIME),
        .limits = HASHMAP_OF(uint64_t, size_t),
        .counted = HASHMAP_OF(struct limit_in_group, bool),
        .sums = HASHMAP_OF(uint64_t, struct count),
    };

    for (size_t i = 0; throttling.event >= 0 && i < frame->limit_count; i++) {
        const char *cgroup = frame->limits[i].cgroup;
        size_t *index =
            hashmap_put(&throttling.limits, &(uint64_t){hash_bytes(cgroup, strlen(cgroup))}, NULL);

        if (index)
            *index = i;
        throttling.failed |= !index;
    }
    return throttling;
}

bool throttling_end(struct throttling *throttling)
{
    hashmap_free(&throttling->limits);
    hashmap_free(&throttling->counted);
    hashmap_free(&throttling->sums);
    return !throttling->failed;
}

static void add_limit(struct throttling *throttling, uint64_t group, size_t index)
{
    const struct frame *frame = throttling->frame;
    const struct cpu_limit *limit = &frame->limits[index];
    struct count *sum = hashmap_put(&throttling->sums, &group, NULL);
    bool is_new = false;

    throttling->failed |=
        !sum || !hashmap_put(&throttling->counted, &(struct limit_in_group){group, index}, &is_new);
    if (!sum || !is_new)
        return;

    /* A part is as well known as the whole. */
    struct count part = *row_count(frame->schema, &frame->all, (size_t)throttling->event);
    part.delta = part.raw = quality_has_value(part.quality) ? limit->throttled_ns : 0;
    part.total = part.raw_total =
        quality_has_value(part.total_quality) ? limit->throttled_total_ns : 0;
    count_add(sum, &part);
    sum->enabled_ns = part.enabled_ns;
    sum->running_ns = part.running_ns;
}

void throttling_join(struct throttling *throttling, uint64_t group, const char *cgroup)
{
    if (!throttling_is_counted(throttling) || *cgroup != '/')
        return;
    for (const char *end = cgroup + 1;; end = strchrnul(end + 1, '/')) {
        const uint64_t key = hash_bytes(cgroup, (size_t)(end - cgroup));
        const size_t *index = hashmap_get(&throttling->limits, &key);

        if (index)
            add_limit(throttling, group, *index);
        if (!*end)
            return;
    }
}

const struct count *throttling_of(const struct throttling *throttling, uint64_t group)
{
    return hashmap_get(&throttling->sums, &group);
}

const struct row *throttling_add_to(const struct throttling *throttling, uint64_t group,
                                    const struct row *row, struct arena *arena)
{
    const struct schema *schema = throttling->frame->schema;
    const struct count *count = row ? throttling_of(throttling, group) : NULL;
    struct row *wide = count ? ARENA_NEW(arena, struct row, 1) : NULL;

    if (!wide || !row_init(wide, ROW_WIDE, schema, arena))
        return row;
    row_add(schema, wide, row);
    wide->syscalls = row->syscalls;
    wide->socket = row->socket;
    wide->roamed = row->roamed;
    wide->counts[throttling->event] = *count;
    return wide;
}
