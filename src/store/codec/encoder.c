#include <stdlib.h>

#include "countertop/base/hashmap.h"
#include "countertop/base/string_pool.h"
#include "countertop/format/json.h"
#include "store/codec/codec.h"
#include "store/codec/column.h"
#include "store/codec/run.h"

enum {
    MAX_RUN_FRAMES = 120, /* twice the distance between key frames */
};

struct id_key {
    const struct node *list;
    uint64_t parent, key;
};

struct encoder {
    struct run run;
    struct hashmap ids;
    struct string_pool texts;
    struct hashmap text_numbers; /* by the address in the pool; from 1, since 0 is the empty text */
    struct buffer new_texts;
    struct buffer tables;
};

struct encoder *encoder_new(void)
{
    struct encoder *encoder = calloc(1, sizeof *encoder);

    if (!encoder)
        return NULL;
    encoder->run.max_bytes = MAX_CODED_BYTES;
    encoder->ids = HASHMAP_OF(struct id_key, uint32_t);
    encoder->text_numbers = HASHMAP_OF(const char *, uint64_t);
    return encoder;
}

static void restart(struct encoder *encoder, const struct schema *schema)
{
    run_restart(&encoder->run, schema);
    hashmap_free(&encoder->ids);
    hashmap_free(&encoder->text_numbers);
    string_pool_free(&encoder->texts);
    buffer_free(&encoder->new_texts);
    buffer_free(&encoder->tables);
}

void encoder_free(struct encoder *encoder)
{
    if (encoder)
        restart(encoder, NULL);
    free(encoder);
}

bool encoder_goes_on(const struct encoder *encoder, const struct frame *frame)
{
    const struct run *run = &encoder->run;

    return run->schema == frame->schema && !frame->key && run->frames < MAX_RUN_FRAMES &&
           run->memory.bytes + encoder->texts.arena.bytes < run->max_bytes / 16;
}

static bool number_text(struct encoder *encoder, const char *text, uint64_t *out)
{
    *out = 0;
    if (!text || !*text)
        return true;

    const char *pooled = string_pool_intern(&encoder->texts, text);
    uint64_t *number =
        pooled ? hashmap_put(&encoder->text_numbers, (const void *)&pooled, NULL) : NULL;
    if (!number)
        return false;
    if (!*number) {
        *number = encoder->text_numbers.count;
        wire_put_part(&encoder->new_texts, text, strlen(text));
    }
    *out = *number;
    return true;
}

static uint64_t number_in(const struct cell *cell, const struct field *field)
{
    const void *at = cell->item + field->offset;

    if (field->kind != FIELD_NUMBER)
        return field->kind == FIELD_LIST ? *count_in(cell, field)
                                         : *pointer_in(cell, field) != NULL;
    return field->size == 8   ? *(const uint64_t *)at
           : field->size == 4 ? *(const uint32_t *)at
           : field->size == 2 ? *(const uint16_t *)at
                              : *(const uint8_t *)at;
}

static bool gather(struct encoder *encoder, const struct table *table, const struct field *field,
                   uint64_t *values)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct cell *cell = &table->cells[i];

        if (field->kind != FIELD_TEXT)
            values[i] = number_in(cell, field);
        else if (i && *pointer_in(cell, field) == *pointer_in(cell - 1, field))
            values[i] = values[i - 1];
        else if (!number_text(encoder, *pointer_in(cell, field), &values[i]))
            return false;
    }
    return true;
}

static bool put_column(struct encoder *encoder, const struct table *table,
                       const struct field *field, uint64_t *values)
{
    return gather(encoder, table, field, values) &&
           column_put(&encoder->run, table, field, values, &encoder->tables);
}

static bool put_table(struct encoder *encoder, const struct table *table);

static bool put_ids(struct encoder *encoder, const struct table *list)
{
    struct buffer *out = &encoder->tables;
    const size_t start = out->length;
    uint32_t above = UINT32_MAX;

    FOR_EACH (cell, list->cells, list->count) {
        const struct id_key key = {list->node, cell->parent->id, list->shape->key(cell->item)};
        uint32_t *id = hashmap_put(&encoder->ids, &key, &cell->is_new);
        uint64_t *next = run_next_id(&encoder->run, list->node, above);

        if (!id || !next)
            return false;
        if (cell->is_new)
            *id = list->node->id_count++;
        wire_put(out, cell->is_new   ? ID_NEW
                      : *id == *next ? ID_SAME_ORDER
                                     : (uint64_t)*id + ID_FIRST);
        *next = above = cell->id = *id;
    }
    wire_close_part(out, start);
    return true;
}

static bool put_list(struct encoder *encoder, const struct table *outer, const struct field *field,
                     const uint64_t *lengths)
{
    struct table list;
    size_t count = 0;

    for (size_t i = 0; i < outer->count; i++)
        count += (size_t)lengths[i];
    if (!run_open_table(&encoder->run, outer, field, count, &list))
        return false;
    for (size_t i = 0; i < outer->count; i++)
        for (size_t index = 0; index < lengths[i]; index++)
            table_add(&list, &outer->cells[i], *pointer_in(&outer->cells[i], field), index);
    return (!list.shape->key || put_ids(encoder, &list)) && put_table(encoder, &list);
}

static bool put_array(struct encoder *encoder, const struct table *outer, const struct field *field)
{
    const size_t slots = run_widest(&encoder->run, outer, field);
    struct table table;
    bool ok = !slots || run_open_table(&encoder->run, outer, field, outer->count, &table);

    for (size_t slot = 0; ok && slot < slots; slot++) {
        const size_t start = encoder->tables.length;

        ok = run_gather_slot(&encoder->run, outer, field, slot, &table) &&
             put_table(encoder, &table);
        wire_close_part(&encoder->tables, start);
    }
    return ok;
}

static bool put_field(struct encoder *encoder, const struct table *table, const struct field *field,
                      uint64_t *values)
{
    struct buffer *out = &encoder->tables;
    const size_t start = out->length;
    struct table inner;

    if (field->kind == FIELD_STRUCT)
        return run_open_struct(&encoder->run, table, field, &inner) && put_table(encoder, &inner);
    if (!put_column(encoder, table, field, values))
        return false;
    if (!field->shape || out->length == start)
        return true;
    wire_close_part(out, start);
    return field->kind == FIELD_LIST ? put_list(encoder, table, field, values)
                                     : put_array(encoder, table, field);
}

static bool put_table(struct encoder *encoder, const struct table *table)
{
    const struct shape *shape = table->shape;
    struct buffer *out = &encoder->tables;
    uint64_t *values = malloc(table->count * sizeof *values);
    bool ok = values;

    for (size_t i = 0; ok && i < shape->field_count; i++) {
        const size_t before = out->length;

        buffer_putc(out, (char)shape->fields[i].tag);
        ok = put_field(encoder, table, &shape->fields[i], values) && !out->failed;
        if (out->length == before + 1)
            buffer_set_length(out, before);
        else if (ok)
            wire_close_part(out, before + 1);
    }
    free(values);
    return ok;
}

/* As a key frame without rows, so that the store knows all that JSON does of a schema. */
static bool put_schema(struct buffer *out, const struct schema *schema)
{
    struct frame *empty = frame_new(schema);
    AUTO(buffer_free) struct buffer json = {0};

    if (!empty)
        return false;
    empty->key = true;
    json_write_frame(&json, empty);
    frame_unref(empty);
    wire_put_part(out, json.data, json.length);
    out->failed |= json.failed;
    return true;
}

bool encoder_add(struct encoder *encoder, const struct frame *frame, bool starts_run,
                 struct buffer *out, struct error *err)
{
    struct cell cell;

    if (starts_run)
        restart(encoder, frame->schema);
    buffer_clear(&encoder->new_texts);
    buffer_clear(&encoder->tables);

    const struct table table = run_begin_frame(&encoder->run, frame, &cell);
    const bool ok = (!starts_run || put_schema(out, frame->schema)) && put_table(encoder, &table);

    run_end_frame(&encoder->run);
    wire_put_part(out, encoder->new_texts.data, encoder->new_texts.length);
    buffer_add(out, encoder->tables.data, encoder->tables.length);
    if (ok && !out->failed && !encoder->new_texts.failed && !encoder->tables.failed)
        return true;
    if (encoder->run.too_large)
        error_fail(err, "a frame is larger than the limit of %d MiB", MAX_CODED_BYTES >> 20);
    else
        error_no_memory(err);
    restart(encoder, NULL);
    return false;
}
