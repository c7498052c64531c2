/* A map from keys of one size to values of one size, both stored in the map.
 * Keys are compared as bytes, so a key struct must have no padding.
 * Entries lie packed in the order of insertion; adding or removing one may move others. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hashmap {
    size_t key_size;
    size_t value_size;
    uint32_t (*hash)(const void *key); /* NULL for hash_bytes() */
    size_t count;
    size_t slot_count; /* 0 or a power of two */
    struct hashmap_slot *slots;
    char *entries;
};

#define HASHMAP_OF(key_type, value_type)                                                           \
    ((struct hashmap){.key_size = sizeof(key_type), .value_size = sizeof(value_type)})

/* The key's value, or NULL. */
void *hashmap_get(const struct hashmap *map, const void *key);

/* The key's value, zeroed if the key is new; NULL when memory runs out. `added` may be NULL. */
void *hashmap_put(struct hashmap *map, const void *key, bool *added);

/* The last entry takes the removed one's index, so remove while walking backwards. */
void hashmap_remove(struct hashmap *map, const void *key);
void hashmap_remove_at(struct hashmap *map, size_t index);

/* For 0 <= index < count. */
const void *hashmap_key_at(const struct hashmap *map, size_t index);
void *hashmap_value_at(const struct hashmap *map, size_t index);

/* Both leave the map empty and usable; hashmap_clear() keeps the memory. */
void hashmap_clear(struct hashmap *map);
void hashmap_free(struct hashmap *map);

uint64_t hash_bytes(const void *bytes, size_t length);
uint64_t hash_text(const char *text);
