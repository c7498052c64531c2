#include "countertop/base/vector.h"

bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return true;

    const size_t count = MAX(MAX(wanted, *capacity * 2), 8);
    size_t bytes;
    void *memory;

    if (__builtin_mul_overflow(count, item_size, &bytes))
        return false;
    /* Copied as bytes, since the pointer's real type is not void *. */
    memcpy((void *)&memory, items, sizeof memory);
    memory = realloc(memory, bytes);
    if (!memory)
        return false;
    memcpy(items, (void *)&memory, sizeof memory);
    *capacity = count;
    return true;
}

void vector_free(void *vector)
{
    void *items;

    memcpy((void *)&items, vector, sizeof items);
    free(items);
}
