#include "sampler/identity/name_table.h"

#include <stdlib.h>
#include <string.h>

#include "countertop/frame/schema.h"

struct hashmap name_table_new(void)
{
    return HASHMAP_OF(uint64_t, struct known_name);
}

void name_table_free(struct hashmap *table)
{
    name_table_sweep(table, &(struct frame_texts){.interval = UINT64_MAX}, 0);
}

struct known_name *name_table_put(struct hashmap *table, uint64_t id, const char *text,
                                  const struct frame_texts *texts)
{
    struct known_name *name = hashmap_put(table, &id, NULL);

    if (!name || (name->text && strcmp(name->text, text) == 0))
        return name;
    free(name->text);
    *name = (struct known_name){strdup(text), .used_in = texts->interval};
    if (name->text)
        return name;
    hashmap_remove(table, &id);
    return NULL;
}

void name_table_sweep(struct hashmap *table, const struct frame_texts *texts, uint64_t intervals)
{
    for (size_t i = table->count; i--;) {
        struct known_name *name = hashmap_value_at(table, i);

        if (texts->interval - name->used_in >= intervals) {
            free(name->text);
            hashmap_remove_at(table, i);
        }
    }
    if (!table->count)
        hashmap_free(table);
}

const char *known_name_use(struct known_name *name, struct frame_texts *texts)
{
    if (!name)
        return "";
    if (!name->copy || name->used_in != texts->interval)
        name->copy = schema_copy_text(&texts->arena, name->text);
    name->used_in = texts->interval;
    return name->copy;
}
