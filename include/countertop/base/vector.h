/* A growing array of any type. A zeroed vector is empty. Growing moves the items. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/macros.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* `items` is the address of the vector's pointer. Use the macros below. */
bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Of any vector, for AUTO(). */
void vector_free(void *vector);

#define VECTOR_ITEM_SIZE(vector) sizeof(__typeof__(*(vector)->items))

/* Makes room for `wanted` items in all. False when memory runs out. */
#define VECTOR_RESERVE(vector, wanted)                                                             \
    vector_grow((void *)&(vector)->items, &(vector)->capacity, wanted, VECTOR_ITEM_SIZE(vector))

/* Appends a value, which may be a compound literal. False when memory runs out. */
#define VECTOR_PUSH(vector, ...)                                                                   \
    (VECTOR_RESERVE(vector, (vector)->count + 1) &&                                                \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

/* Declares `item`, a pointer to each item in turn. */
#define VECTOR_FOR_EACH(item, vector) FOR_EACH (item, (vector)->items, (vector)->count)

#define VECTOR_FIND(item, vector, wanted) FIND(item, (vector)->items, (vector)->count, wanted)

/* Drops the items for which `wanted` is false. That is worked out once for each, as `*item`. */
#define VECTOR_KEEP(item, vector, wanted)                                                          \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        VECTOR_FOR_EACH (item, vector)                                                             \
            if (wanted)                                                                            \
                (vector)->items[kept_++] = *(item);                                                \
        (vector)->count = kept_;                                                                   \
    } while (0)

#define VECTOR_SORT(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((void *)(vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), compare)      \
         : (void)0)

#define VECTOR_FREE(vector)                                                                        \
    (free((void *)(vector)->items), (vector)->items = NULL,                                        \
     (vector)->count = (vector)->capacity = 0)
