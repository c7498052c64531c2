/* Linear probing over small slots that point into the packed entries. */
#include "countertop/base/hashmap.h"

#include <stdlib.h>
#include <string.h>

struct hashmap_slot {
    uint32_t hash;
    uint32_t entry; /* its index plus one; 0 in a free slot */
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

uint64_t hash_bytes(const void *bytes, size_t length)
{
    const char *at = bytes;
    uint64_t hash = length;
    uint64_t word;

    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | (unsigned char)*at++;
    return mix(hash, word);
}

uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

static size_t entry_size(const struct hashmap *map)
{
    return padded(map->key_size) + padded(map->value_size);
}

static char *entry_at(const struct hashmap *map, size_t index)
{
    return map->entries + index * entry_size(map);
}

const void *hashmap_key_at(const struct hashmap *map, size_t index)
{
    return entry_at(map, index);
}

void *hashmap_value_at(const struct hashmap *map, size_t index)
{
    return entry_at(map, index) + padded(map->key_size);
}

static uint32_t hash_key(const struct hashmap *map, const void *key)
{
    return map->hash ? map->hash(key) : (uint32_t)hash_bytes(key, map->key_size);
}

/* Keys are a few words long, and a call to memcmp would cost more than comparing them. */
static bool same_key(const struct hashmap *map, const char *a, const char *b)
{
    size_t at = 0;

    for (; at + sizeof(uint64_t) <= map->key_size; at += sizeof(uint64_t))
        if (memcmp(a + at, b + at, sizeof(uint64_t)) != 0)
            return false;
    return at == map->key_size || memcmp(a + at, b + at, map->key_size - at) == 0;
}

/* The key's slot, or the free one where it belongs. */
static struct hashmap_slot *probe(const struct hashmap *map, const void *key, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct hashmap_slot *slot = &map->slots[at & (map->slot_count - 1)];

        if (!slot->entry ||
            (slot->hash == hash && same_key(map, entry_at(map, slot->entry - 1), key)))
            return slot;
    }
}

/* At most half of the slots are ever used. */
static bool grow(struct hashmap *map)
{
    const size_t slot_count = map->slot_count ? map->slot_count * 2 : 16;
    char *entries =
        slot_count > UINT32_MAX ? NULL : realloc(map->entries, slot_count / 2 * entry_size(map));

    if (!entries)
        return false;
    map->entries = entries;

    struct hashmap_slot *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < map->slot_count; i++) {
        if (!map->slots[i].entry)
            continue;
        size_t at = map->slots[i].hash & (slot_count - 1);
        while (slots[at].entry)
            at = (at + 1) & (slot_count - 1);
        slots[at] = map->slots[i];
    }
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;
    return true;
}

void *hashmap_get(const struct hashmap *map, const void *key)
{
    if (!map->count)
        return NULL;

    const struct hashmap_slot *slot = probe(map, key, hash_key(map, key));
    return slot->entry ? hashmap_value_at(map, slot->entry - 1) : NULL;
}

void *hashmap_put(struct hashmap *map, const void *key, bool *added)
{
    const uint32_t hash = hash_key(map, key);
    struct hashmap_slot *slot = map->slot_count ? probe(map, key, hash) : NULL;
    const bool is_new = !slot || !slot->entry;

    if (is_new) {
        if (!slot || map->count == map->slot_count / 2) {
            if (!grow(map))
                return NULL;
            slot = probe(map, key, hash);
        }
        memset(entry_at(map, map->count), 0, entry_size(map));
        memcpy(entry_at(map, map->count), key, map->key_size);
        *slot = (struct hashmap_slot){hash, (uint32_t)++map->count};
    }
    if (added)
        *added = is_new;
    return hashmap_value_at(map, slot->entry - 1);
}

/* Frees a slot, and moves back those behind it that a probe would no longer reach. */
static void vacate(struct hashmap *map, size_t hole)
{
    const size_t mask = map->slot_count - 1;

    for (size_t at = (hole + 1) & mask; map->slots[at].entry; at = (at + 1) & mask) {
        if (((at - map->slots[at].hash) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].entry = 0;
}

void hashmap_remove(struct hashmap *map, const void *key)
{
    const struct hashmap_slot *slot = map->count ? probe(map, key, hash_key(map, key)) : NULL;

    if (!slot || !slot->entry)
        return;

    const uint32_t entry = slot->entry;
    vacate(map, (size_t)(slot - map->slots));
    if (entry != map->count) {
        const char *last = entry_at(map, map->count - 1);

        probe(map, last, hash_key(map, last))->entry = entry;
        memcpy(entry_at(map, entry - 1), last, entry_size(map));
    }
    map->count--;
}

void hashmap_remove_at(struct hashmap *map, size_t index)
{
    hashmap_remove(map, hashmap_key_at(map, index));
}

void hashmap_clear(struct hashmap *map)
{
    if (map->count)
        memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    map->count = 0;
}

void hashmap_free(struct hashmap *map)
{
    free(map->slots);
    free(map->entries);
    *map = (struct hashmap){
        .key_size = map->key_size, .value_size = map->value_size, .hash = map->hash};
}
