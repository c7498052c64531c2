/* CPUs, rolled up by where they sit in the machine. */
#include "countertop/frame/listing.h"

#include <string.h>

#include "countertop/base/hashmap.h"

struct cpu_group {
    struct listing_entry *entry;
    struct row *sum;
};

static struct cpu_place place_of(const struct frame *frame, int cpu)
{
    const struct cpu_place *place = topology_find(&frame->schema->topology, cpu);

    return place ? *place
                 : (struct cpu_place){cpu, PLACE_UNKNOWN, PLACE_UNKNOWN, PLACE_UNKNOWN, ""};
}

/* The entry of that kind which the CPU belongs to. */
static struct listing_key key_as(enum entry_kind kind, const struct frame *frame, int cpu)
{
    const struct cpu_place place = place_of(frame, cpu);
    const int32_t id = kind == ENTRY_CPU      ? place.cpu
                       : kind == ENTRY_CORE   ? place.core
                       : kind == ENTRY_SOCKET ? place.socket
                       : kind == ENTRY_NODE   ? place.node
                                              : NO_ID;

    return (struct listing_key){.kind = kind, .id = id, .name = place.type};
}

static bool is_member(const struct frame *frame, int cpu, const struct listing_key *key)
{
    const struct listing_key own = key_as(key->kind, frame, cpu);

    return listing_key_equal(&own, key);
}

/* Starts a roll-up. A socket's starts from the counts that its CPUs share. */
static struct row *begin_sum(const struct frame *frame, const struct listing_key *key,
                             int32_t socket, struct arena *arena)
{
    const struct row *shared =
        key->kind == ENTRY_SOCKET ? frame_find_socket(frame, (int)key->id) : NULL;
    struct row *sum = row_new(ROW_WITH_LIFETIMES, frame->schema, arena);

    if (!sum)
        return NULL;
    sum->socket = socket;
    for (size_t event = 0; shared && event < frame->schema->event_count; event++) {
        if (!frame->schema->events[event].label.shared)
            continue;
        sum->counts[event] = *row_count(frame->schema, shared, event);
        if (shared->lifetimes)
            sum->lifetimes[event] = shared->lifetimes[event];
    }
    return sum;
}

static void add_cpu(const struct frame *frame, struct row *sum, const struct cpu_row *cpu)
{
    row_add(frame->schema, sum, &cpu->row);
    if (sum->socket != cpu->row.socket)
        sum->socket = PLACE_UNKNOWN;
}

static struct listing_entry entry_of(const struct cpu_row *cpu, const struct listing_key *key)
{
    return (struct listing_entry){
        .row = &cpu->row,
        .id = key->id,
        .name = key->name,
        .members = 1,
        .exited = !cpu->online,
        .kind = key->kind,
        .cpu = cpu,
    };
}

static bool list_in_group(const struct frame *frame, const struct cpu_row *cpu,
                          const struct listing_key *key, struct hashmap *groups,
                          struct arena *arena, struct listing *out)
{
    const uint64_t identity =
        key->kind == ENTRY_CORE_TYPE ? hash_text(key->name) : (uint64_t)key->id;
    struct cpu_group *group = hashmap_put(groups, &identity, NULL);

    if (!group)
        return false;
    if (group->entry) {
        group->entry->members++;
        group->entry->exited &= !cpu->online;
        if (strcmp(group->entry->name, key->name) != 0)
            group->entry->name = "";
    } else {
        group->sum = begin_sum(frame, key, cpu->row.socket, arena);
        if (!group->sum)
            return false;
        group->entry = &out->entries[out->matched++];
        *group->entry = entry_of(cpu, key);
        group->entry->row = group->sum;
    }
    add_cpu(frame, group->sum, cpu);
    return true;
}

enum entry_kind entry_kind_of_cpus(enum cpu_grouping grouping)
{
    static const enum entry_kind kinds[CPU_GROUPING_COUNT] = {
        [GROUP_BY_CPU] = ENTRY_CPU,
        [GROUP_BY_CORE] = ENTRY_CORE,
        [GROUP_BY_SOCKET] = ENTRY_SOCKET,
        [GROUP_BY_NODE] = ENTRY_NODE,
        [GROUP_BY_CORE_TYPE] = ENTRY_CORE_TYPE,
    };

    return kinds[grouping];
}

bool listing_of_cpus(const struct frame *frame, enum cpu_grouping grouping,
                     const struct ordering *order, struct arena *arena, struct listing *out)
{
    AUTO(hashmap_free) struct hashmap groups = HASHMAP_OF(uint64_t, struct cpu_group);

    *out = (struct listing){.entries = ARENA_NEW(arena, struct listing_entry, frame->cpu_count)};

    bool ok = out->entries;
    for (size_t i = 0; ok && i < frame->cpu_count; i++) {
        const struct cpu_row *cpu = &frame->cpus[i];
        const struct listing_key key = key_as(entry_kind_of_cpus(grouping), frame, cpu->cpu);

        if (grouping == GROUP_BY_CPU)
            out->entries[out->matched++] = entry_of(cpu, &key);
        else
            ok = list_in_group(frame, cpu, &key, &groups, arena, out);
    }
    if (ok)
        listing_order(out, frame, order);
    else
        *out = (struct listing){0};
    return ok;
}

const struct row *listing_cpu_row(const struct frame *frame, const struct listing_key *key,
                                  struct arena *arena)
{
    struct row *sum = NULL;

    if (key->kind == ENTRY_ALL)
        return &frame->all;
    if (key->kind == ENTRY_CPU) {
        const struct cpu_row *cpu = frame_find_cpu(frame, (int)key->id);

        return cpu ? &cpu->row : NULL;
    }
    FOR_EACH (cpu, frame->cpus, frame->cpu_count) {
        if (!is_member(frame, cpu->cpu, key))
            continue;
        if (!sum && !(sum = begin_sum(frame, key, cpu->row.socket, arena)))
            return NULL;
        add_cpu(frame, sum, cpu);
    }
    return sum;
}

void listing_cpu_members(const struct frame *frame, const struct listing_key *key,
                         struct cpuset *out)
{
    *out = (struct cpuset){0};
    for (size_t i = 0; i < frame->cpu_count; i++)
        if (is_member(frame, frame->cpus[i].cpu, key))
            cpuset_add(out, frame->cpus[i].cpu);
}
