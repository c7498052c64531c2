/* Names by number, remembered while they are in use, and copied once into each frame. */
#pragma once

#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/hashmap.h"

/* The texts of one interval's threads. Its frame takes the arena over. */
struct frame_texts {
    struct arena arena;
    uint64_t interval;
};

struct known_name {
    char *text;
    const char *copy; /* in the texts of interval `used_in`; or NULL */
    uint64_t used_in;
};

/* A map from uint64_t to struct known_name. */
struct hashmap name_table_new(void);
void name_table_free(struct hashmap *table);

/* NULL when memory runs out. */
struct known_name *name_table_put(struct hashmap *table, uint64_t id, const char *text,
                                  const struct frame_texts *texts);
/* Forgets what has not been used for that many intervals. */
void name_table_sweep(struct hashmap *table, const struct frame_texts *texts, uint64_t intervals);

/* Its text for this interval's frame; "" for NULL. */
const char *known_name_use(struct known_name *name, struct frame_texts *texts);
