#include "countertop/base/arena.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = alignof(uint64_t),
    SMALLEST_BLOCK = 1024,
    LARGEST_BLOCK = 256 * 1024,
};

struct arena_block {
    struct arena_block *next;
    size_t used;
    size_t size;
    alignas(ALIGNMENT) char bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t wanted)
{
    /* Blocks grow with the arena, so that little is wasted on a small one. */
    const size_t usual = MIN(MAX(arena->bytes / 4, SMALLEST_BLOCK), LARGEST_BLOCK);
    const size_t size = MAX(wanted, usual);
    struct arena_block *block = calloc(1, sizeof *block + size);

    if (!block)
        return NULL;
    block->size = size;
    arena->bytes += sizeof *block + size;

    /* A block that one request fills goes behind the one that still has room. */
    struct arena_block **link =
        wanted >= usual && arena->blocks ? &arena->blocks->next : &arena->blocks;
    block->next = *link;
    *link = block;
    return block;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    struct arena_block *block = arena->blocks;
    size_t wanted;

    if (__builtin_mul_overflow(count, size, &wanted) || wanted > SIZE_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    wanted = (wanted + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!block || block->size - block->used < wanted)
        block = add_block(arena, wanted);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->used += wanted;
    return block->bytes + block->used - wanted;
}

void *arena_copy(struct arena *arena, const void *from, size_t count, size_t size)
{
    void *copy = arena_array(arena, count, size);

    if (copy && count)
        memcpy(copy, from, count * size);
    return copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_array(arena, length + 1, 1);

    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    va_list copy;

    va_copy(copy, arguments);
    const int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);

    char *text = arena_array(arena, length < 0 ? SIZE_MAX : (size_t)length + 1, 1);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

char *arena_keep(struct arena *arena, const struct buffer *text)
{
    arena->failed |= text->failed;
    return text->failed ? NULL : arena_strdup(arena, buffer_text(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_adopt(struct arena *arena, struct arena *other)
{
    struct arena_block **end = &arena->blocks;

    while (*end)
        end = &(*end)->next;
    *end = other->blocks;
    arena->bytes += other->bytes;
    arena->failed |= other->failed;
    *other = (struct arena){0};
}

void arena_free(struct arena *arena)
{
    struct arena_block *block = arena->blocks;

    *arena = (struct arena){0};
    while (block) {
        struct arena_block *next = block->next;

        free(block);
        block = next;
    }
}

/* In a heap of its own, a thread makes a system call for each new page. */
void memory_share_one_heap(void)
{
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
#endif
}

void memory_give_back(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
