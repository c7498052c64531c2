#include "countertop/base/string_pool.h"

#include <string.h>

struct pooled {
    struct pooled *same_hash;
    size_t length;
    char text[];
};

static const char *find_in_chain(const struct pooled *entry, const char *text, size_t length)
{
    for (; entry; entry = entry->same_hash)
        if (entry->length == length && memcmp(entry->text, text, length) == 0)
            return entry->text;
    return NULL;
}

const char *string_pool_intern_bytes(struct string_pool *pool, const char *text, size_t length)
{
    const uint64_t hash = hash_bytes(text, length);

    if (!pool->by_hash.key_size)
        pool->by_hash = HASHMAP_OF(uint64_t, struct pooled *);

    struct pooled **chain = hashmap_put(&pool->by_hash, &hash, NULL);
    if (!chain)
        return NULL;

    const char *known = find_in_chain(*chain, text, length);
    if (known)
        return known;

    struct pooled *entry = arena_array(&pool->arena, 1, sizeof *entry + length + 1);
    if (!entry)
        return NULL;
    memcpy(entry->text, text, length);
    entry->length = length;
    entry->same_hash = *chain;
    *chain = entry;
    return entry->text;
}

const char *string_pool_intern(struct string_pool *pool, const char *text)
{
    return string_pool_intern_bytes(pool, text, strlen(text));
}

const char *string_pool_find(const struct string_pool *pool, const char *text)
{
    const size_t length = strlen(text);
    const uint64_t hash = hash_bytes(text, length);
    struct pooled *const *chain = hashmap_get(&pool->by_hash, &hash);

    return chain ? find_in_chain(*chain, text, length) : NULL;
}

void string_pool_free(struct string_pool *pool)
{
    hashmap_free(&pool->by_hash);
    arena_free(&pool->arena);
}
