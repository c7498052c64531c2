/* Keeps one copy of each distinct string, so that strings can be compared, and used as hashmap
 * keys, by address. A zeroed pool is empty. */
#pragma once

#include <stddef.h>

#include "countertop/base/arena.h"
#include "countertop/base/hashmap.h"

struct string_pool {
    struct hashmap by_hash;
    struct arena arena;
};

/* The pool's copy, aligned for a pointer and valid until string_pool_free(); NULL when memory runs
 * out. */
const char *string_pool_intern(struct string_pool *pool, const char *text);
const char *string_pool_intern_bytes(struct string_pool *pool, const char *text, size_t length);

/* The pool's copy, or NULL if it has none. */
const char *string_pool_find(const struct string_pool *pool, const char *text);

void string_pool_free(struct string_pool *pool);
