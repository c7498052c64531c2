/* The order of a listing. */
#include "countertop/frame/listing.h"

#include "countertop/frame/process.h"
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/hashmap.h"

enum {
    SHORT_RUN = 16 /* not worth partitioning */
};

static bool is_known_by_name(enum entry_kind kind)
{
    return kind == ENTRY_NAME || kind == ENTRY_CGROUP || kind == ENTRY_CGROUP_BRANCH ||
           kind == ENTRY_CONTAINER || kind == ENTRY_UNIT || kind == ENTRY_EXITED_THREADS ||
           kind == ENTRY_EXITED_PROCESSES || kind == ENTRY_CORE_TYPE;
}

struct listing_key listing_key_of(const struct listing_entry *entry)
{
    if (entry->process)
        return (struct listing_key){entry->kind, entry->process->pid, entry->process->start_ns,
                                    entry->name};
    return (struct listing_key){
        .kind = entry->kind,
        .id = entry->id,
        .start_ns = entry->kind == ENTRY_THREAD && entry->thread ? entry->thread->who.start_ns : 0,
        .name = entry->name,
    };
}

bool listing_key_equal(const struct listing_key *a, const struct listing_key *b)
{
    if (a->kind != b->kind)
        return false;
    if (is_known_by_name(a->kind))
        return strcmp(a->name, b->name) == 0;
    if (a->kind == ENTRY_BRANCH || a->kind == ENTRY_EXITED_CHILDREN)
        return a->id == b->id && start_tick(a->start_ns) == start_tick(b->start_ns) &&
               (a->kind == ENTRY_BRANCH || strcmp(a->name, b->name) == 0);
    return a->id == b->id && a->start_ns == b->start_ns;
}

uint64_t listing_key_hash(const struct listing_key *key)
{
    const uint64_t numbers[] = {(uint64_t)key->id, start_tick(key->start_ns),
                                key->kind == ENTRY_EXITED_CHILDREN ? hash_text(key->name) : 0};

    return key->kind + (is_known_by_name(key->kind) ? hash_text(key->name)
                                                    : hash_bytes(numbers, sizeof numbers));
}

const struct process *listing_process_of(const struct frame *frame,
                                         const struct listing_entry *entry)
{
    if (entry->kind == ENTRY_BRANCH)
        return entry->process;
    return entry->thread && (entry->kind <= ENTRY_PROCESS ||
                             (entry->members == 1 && entry->kind >= ENTRY_EXITED_THREADS &&
                              entry->kind < ENTRY_EXITED_CHILDREN))
               ? frame_process_of(frame, &entry->thread->who)
               : NULL;
}

static bool differ(const char *a, const char *b)
{
    return a != b && strcmp(a, b) != 0;
}

void listing_mix(struct listing_entry *entry, const struct listing_entry *other)
{
    const struct thread_identity *a = &entry->thread->who;
    const struct thread_identity *b = &other->thread->who;
    struct mixture *mixed = &entry->mixed;

    mixed->processes = mixed->processes || other->mixed.processes || differ(a->process, b->process);
    mixed->users = mixed->users || other->mixed.users || a->uid != b->uid;
    mixed->cgroups = mixed->cgroups || other->mixed.cgroups || differ(a->cgroup, b->cgroup);
}

/* As unsigned numbers, so that NO_ID comes last. */
static int compare_ids(const struct listing_entry *a, const struct listing_entry *b)
{
    if (a->id != b->id)
        return COMPARE((uint64_t)a->id, (uint64_t)b->id);

    const int by_name = strcmp(a->name, b->name);
    if (by_name)
        return by_name;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return COMPARE((uintptr_t)a->thread, (uintptr_t)b->thread);
}

static int compare_entries(const void *left, const void *right, void *ids_descend)
{
    const struct listing_entry *a = left;
    const struct listing_entry *b = right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return *(const bool *)ids_descend ? compare_ids(b, a) : compare_ids(a, b);
}

/* Returns a split inside low..high, with no entry before it belonging after one beyond it. */
static size_t partition(struct listing *listing, size_t low, size_t high)
{
    struct listing_entry *entries = listing->entries;
    /* A scattered choice of pivot, so that no natural order is the bad case. */
    const size_t chosen =
        low + (size_t)((low * 31 + high) * UINT64_C(0x9e3779b97f4a7c15) >> 32) % (high - low - 1);
    const struct listing_entry pivot = entries[chosen];

    for (size_t up = low, down = high - 1;; up++, down--) {
        while (compare_entries(&entries[up], &pivot, &listing->ids_descend) < 0)
            up++;
        while (compare_entries(&entries[down], &pivot, &listing->ids_descend) > 0)
            down--;
        if (up >= down)
            return down + 1;

        const struct listing_entry moved = entries[up];
        entries[up] = entries[down];
        entries[down] = moved;
    }
}

/* Quicksort of low..high that skips the parts outside first..end. */
static void arrange(struct listing *listing, size_t low, size_t high, size_t first, size_t end)
{
    if (low >= end || high <= first)
        return;
    if (high - low <= SHORT_RUN || (first <= low && high <= end)) {
        qsort_r(&listing->entries[low], high - low, sizeof *listing->entries, compare_entries,
                &listing->ids_descend);
        return;
    }

    const size_t split = partition(listing, low, high);
    arrange(listing, low, split, first, end);
    arrange(listing, split, high, first, end);
}

void listing_arrange(struct listing *listing, size_t first, size_t count)
{
    if (count)
        arrange(listing, 0, listing->matched, first, first + count);
}

struct value listing_value(const struct frame *frame, const struct listing_entry *entry,
                           struct column column, struct basis basis, const struct frame *baseline)
{
    const struct value now = column_value(frame, entry->row, column, basis);

    if (!baseline)
        return now;
    return value_change(now,
                        column_value_before(frame->schema, column, baseline, entry->before, basis));
}

/* What has no value comes last whichever way the order runs, and offline CPUs last of all. */
static double weigh(const struct frame *frame, const struct listing_entry *entry,
                    const struct ordering *order)
{
    const struct value value =
        listing_value(frame, entry, order->column, order->basis, order->baseline);

    if (!quality_has_value(value.quality) || isnan(value.number))
        return entry->cpu && entry->exited ? -HUGE_VAL : -DBL_MAX;

    if (entry->kind == ENTRY_IDLE && order->column.kind == COLUMN_BUSY)
        return -DBL_MAX; /* its time is no load */

    const double weight = order->grain > 0 ? round(value.number / order->grain) : value.number;
    return order->inverted ? -weight : weight;
}

void listing_order(struct listing *listing, const struct frame *frame, const struct ordering *order)
{
    for (size_t i = 0; i < listing->matched; i++)
        listing->entries[i].weight = order->by_id ? 0 : weigh(frame, &listing->entries[i], order);
    listing->ids_descend = order->by_id && order->inverted;
    listing->count = order->limit ? MIN(order->limit, listing->matched) : listing->matched;
    listing_arrange(listing, 0, listing->count);
}

static const struct listing_entry *find_entry(const struct listing *listing,
                                              const struct listing_key *key)
{
    for (size_t i = 0; i < listing->matched; i++) {
        const struct listing_key own = listing_key_of(&listing->entries[i]);

        if (listing_key_equal(&own, key))
            return &listing->entries[i];
    }
    return NULL;
}

bool listing_find(const struct listing *listing, const struct listing_key *key, size_t *place)
{
    const struct listing_entry *found = find_entry(listing, key);
    bool ids_descend = listing->ids_descend;

    if (!found)
        return false;
    *place = 0;
    for (size_t i = 0; i < listing->matched; i++)
        *place += compare_entries(&listing->entries[i], found, &ids_descend) < 0;
    return true;
}
