/* Memory that is handed out piece by piece and freed at once. A zeroed arena is empty.
 * Every function that allocates returns NULL when memory runs out, and sets `failed`. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "countertop/base/buffer.h"
#include "countertop/base/macros.h"

struct arena {
    struct arena_block *blocks;
    size_t bytes; /* taken from the allocator */
    bool failed;  /* stays set, so that a run of copies needs one check */
};

/* Zeroed, and aligned for any of our types. A count of 0 still gives a pointer. */
void *arena_array(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_array(arena, count, sizeof(type)))

void *arena_copy(struct arena *arena, const void *from, size_t count, size_t size);
/* Copies NULL as NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
/* Copies the text of a buffer, and fails if that did. */
char *arena_keep(struct arena *arena, const struct buffer *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Takes over all that `other` holds. Like the next, it leaves that empty and usable. */
void arena_adopt(struct arena *arena, struct arena *other);
void arena_free(struct arena *arena);

/* Has the allocator return to the system what has been freed. */
void memory_give_back(void);
/* Before the first thread is started. */
void memory_share_one_heap(void);
