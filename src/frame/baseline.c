#include "countertop/frame/baseline.h"

#include <string.h>

#include "countertop/base/hashmap.h"

struct comparison {
    const struct frame *frame, *baseline;
    const struct row *rests_now, *rested_then;
    struct hashmap places; /* of the listing's entries, by the hash of their keys */
    struct arena *arena;
};

static struct listing_entry *find(const struct comparison *comparison, struct listing *listing,
                                  struct listing_key key)
{
    const uint64_t hash = listing_key_hash(&key);
    const size_t *place = hashmap_get(&comparison->places, &hash);

    if (!place)
        return NULL;

    const struct listing_key own = listing_key_of(&listing->entries[*place]);
    return listing_key_equal(&own, &key) ? &listing->entries[*place] : NULL;
}

static bool index_entries(struct comparison *comparison, const struct listing *listing)
{
    for (size_t i = 0; i < listing->matched; i++) {
        const struct listing_key key = listing_key_of(&listing->entries[i]);
        const uint64_t hash = listing_key_hash(&key);
        size_t *place = hashmap_put(&comparison->places, &hash, NULL);

        if (!place)
            return false;
        *place = i;
    }
    return true;
}

/* For an entry that a frame's listing lacks. */
static const struct row *unlisted_row(const struct frame *frame, enum entry_kind kind,
                                      const struct row *at_rest)
{
    return kind == ENTRY_IDLE           ? &frame->idle
           : kind == ENTRY_UNATTRIBUTED ? &frame->unattributed
           : kind < ENTRY_CPU           ? at_rest
                                        : NULL;
}

/* What has exited took its totals along to the fold of its name, which is no change. */
static bool follow_into_fold(const struct comparison *comparison, struct listing *listing,
                             const struct listing_entry *gone)
{
    const struct schema *schema = comparison->baseline->schema;
    const struct listing_key key = {
        .kind = gone->kind == ENTRY_THREAD ? ENTRY_EXITED_THREADS : ENTRY_EXITED_PROCESSES,
        .name = gone->name,
    };
    struct listing_entry *fold =
        gone->kind <= ENTRY_PROCESS ? find(comparison, listing, key) : NULL;
    struct row *sum = fold ? row_new(ROW_NARROW, schema, comparison->arena) : NULL;

    if (!sum)
        return !fold;
    if (fold->before)
        row_add(schema, sum, fold->before);
    row_add(schema, sum, gone->row);
    fold->before = sum;
    return true;
}

static bool join(const struct comparison *comparison, struct listing *listing,
                 const struct listing *then, bool totals)
{
    const struct listing_entry *const end = then->entries + then->matched;

    for (const struct listing_entry *old = then->entries; old < end; old++) {
        struct listing_entry *entry = find(comparison, listing, listing_key_of(old));

        if (entry) {
            entry->before = old->row;
        } else if (!totals && old->kind < ENTRY_CPU) {
            entry = &listing->entries[listing->matched++];
            *entry = *old;
            entry->row = unlisted_row(comparison->frame, old->kind, comparison->rests_now);
            entry->before = old->row;
            entry->members = 0;
        }
    }
    for (const struct listing_entry *old = then->entries; totals && old < end; old++)
        if (!find(comparison, listing, listing_key_of(old)) &&
            !follow_into_fold(comparison, listing, old))
            return false;
    FOR_EACH (entry, listing->entries, listing->matched)
        if (!entry->before)
            entry->before =
                unlisted_row(comparison->baseline, entry->kind, comparison->rested_then);
    return true;
}

bool listing_compare(struct listing *listing, const struct frame *frame, const struct listing *then,
                     const struct frame *baseline, bool totals, struct arena *arena)
{
    struct listing_entry *entries =
        ARENA_NEW(arena, struct listing_entry, listing->matched + then->matched);
    struct comparison comparison = {
        .frame = frame,
        .baseline = baseline,
        .rests_now = row_at_rest(frame, arena),
        .rested_then = row_at_rest(baseline, arena),
        .places = HASHMAP_OF(uint64_t, size_t),
        .arena = arena,
    };

    if (!entries || !comparison.rests_now || !comparison.rested_then)
        return false;
    listing->entries = memcpy(entries, listing->entries, listing->matched * sizeof *entries);

    const bool ok = index_entries(&comparison, listing) && join(&comparison, listing, then, totals);
    hashmap_free(&comparison.places);
    return ok;
}
