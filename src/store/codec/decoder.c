#include "countertop/base/vector.h"
#include "countertop/format/json.h"
#include "store/codec/codec.h"
#include "store/codec/column.h"
#include "store/codec/run.h"

struct text {
    const char *text; /* in the run's memory */
    const char *copy; /* in the frame of that number */
    uint64_t frame;
};

struct decoder {
    struct run run;
    bool overall;
    struct json_reader *schemas;
    VECTOR(struct text) texts;
    struct frame *frame;
    bool damaged;
};

struct decoder *decoder_new(bool overall, size_t max_bytes)
{
    struct decoder *decoder = calloc(1, sizeof *decoder);

    if (!decoder)
        return NULL;
    *decoder = (struct decoder){
        .run.max_bytes = max_bytes, .overall = overall, .schemas = json_reader_new()};
    if (decoder->schemas)
        return decoder;
    free(decoder);
    return NULL;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    run_restart(&decoder->run, NULL);
    json_reader_free(decoder->schemas);
    VECTOR_FREE(&decoder->texts);
    free(decoder);
}

static bool require(struct decoder *decoder, bool sound)
{
    decoder->damaged |= !sound;
    return sound;
}

static bool set_text(struct decoder *decoder, const struct cell *cell, const struct field *field,
                     uint64_t number)
{
    const char **place = (const char **)(void *)(cell->item + field->offset);

    *place = "";
    if (!number || !require(decoder, number <= decoder->texts.count))
        return !number;

    struct text *text = &decoder->texts.items[number - 1];
    if (text->frame != decoder->run.frames) {
        text->copy = arena_strdup(&decoder->frame->arena, text->text);
        text->frame = decoder->run.frames;
    }
    *place = text->copy;
    return text->copy;
}

static void set_number(const struct cell *cell, const struct field *field, uint64_t number)
{
    void *at = cell->item + field->offset;

    if (field->size == 8)
        *(uint64_t *)at = number;
    else if (field->size == 4)
        *(uint32_t *)at = (uint32_t)number;
    else if (field->size == 2)
        *(uint16_t *)at = (uint16_t)number;
    else
        *(uint8_t *)at = (uint8_t)number;
}

static bool take_column(struct decoder *decoder, struct wire bytes, const struct table *table,
                        const struct field *field, uint64_t *values)
{
    return column_take(&decoder->run, table, field, &bytes, values) &&
           require(decoder, !bytes.overrun && !wire_left(&bytes));
}

static bool scatter(struct decoder *decoder, const struct table *table, const struct field *field,
                    const uint64_t *values)
{
    const uint64_t most = field->most ? field->most : UINT64_MAX;

    for (size_t i = 0; field->kind == FIELD_TEXT && i < table->count; i++)
        if (!set_text(decoder, &table->cells[i], field, values[i]))
            return false;
    for (size_t i = 0; field->kind == FIELD_NUMBER && i < table->count; i++) {
        if (values[i] > most)
            return require(decoder, false);
        set_number(&table->cells[i], field, values[i]);
    }
    return true;
}

static bool take_table(struct decoder *decoder, struct wire bytes, const struct table *table);

static bool take_ids(struct decoder *decoder, struct wire bytes, const struct table *list)
{
    uint32_t above = UINT32_MAX;

    FOR_EACH (cell, list->cells, list->count) {
        const uint64_t spelled = wire_take(&bytes);
        uint64_t *next = run_next_id(&decoder->run, list->node, above);

        if (!next)
            return false;
        cell->is_new = spelled == ID_NEW;
        if (spelled != ID_SAME_ORDER)
            *next = cell->is_new ? list->node->id_count++ : spelled - ID_FIRST;
        if (!require(decoder, !bytes.overrun && *next < list->node->id_count))
            return false;
        above = cell->id = (uint32_t)*next;
    }
    return true;
}

static bool take_list(struct decoder *decoder, struct wire bytes, const struct table *outer,
                      const struct field *field, const uint64_t *lengths)
{
    struct table list;
    size_t count = 0;

    for (size_t i = 0; i < outer->count; i++)
        if (!require(decoder, !__builtin_add_overflow(count, lengths[i], &count)))
            return false;
    if (!count)
        return true;
    if (!run_open_table(&decoder->run, outer, field, count, &list))
        return false;

    char *items = arena_array(&decoder->frame->arena, count, list.shape->size);
    for (size_t i = 0; items && i < outer->count; i++) {
        const struct cell *cell = &outer->cells[i];

        *pointer_in(cell, field) = lengths[i] ? items + list.count * list.shape->size : NULL;
        *count_in(cell, field) = (size_t)lengths[i];
        for (size_t index = 0; index < lengths[i]; index++)
            table_add(&list, cell, *pointer_in(cell, field), index);
    }
    return items && (!list.shape->key || take_ids(decoder, wire_take_part(&bytes), &list)) &&
           take_table(decoder, bytes, &list);
}

static bool make_arrays(struct decoder *decoder, const struct table *outer,
                        const struct field *field, const uint64_t *present)
{
    const struct schema *schema = decoder->run.schema;
    size_t count = 0;

    for (size_t i = 0; i < outer->count; i++)
        count += present[i] ? field->width(outer->cells[i].item, schema) : 0;
    if (!require(decoder, count <= decoder->run.max_bytes / field->shape->size))
        return false;

    char *items = arena_array(&decoder->frame->arena, count, field->shape->size);
    for (size_t i = 0, used = 0; items && i < outer->count; i++) {
        if (!present[i])
            continue;
        *pointer_in(&outer->cells[i], field) = items + used * field->shape->size;
        used += field->width(outer->cells[i].item, schema);
    }
    return items;
}

static bool take_array(struct decoder *decoder, struct wire bytes, const struct table *outer,
                       const struct field *field)
{
    const size_t slots = run_widest(&decoder->run, outer, field);
    struct table table;
    bool ok = !slots || run_open_table(&decoder->run, outer, field, outer->count, &table);

    for (size_t slot = 0; ok && slot < slots; slot++)
        ok = run_gather_slot(&decoder->run, outer, field, slot, &table) &&
             take_table(decoder, wire_take_part(&bytes), &table);
    return ok;
}

static bool take_field(struct decoder *decoder, struct wire bytes, const struct table *table,
                       const struct field *field, uint64_t *values)
{
    struct table inner;

    if (field->kind == FIELD_STRUCT)
        return run_open_struct(&decoder->run, table, field, &inner) &&
               take_table(decoder, bytes, &inner);
    if (field->kind == FIELD_LIST && decoder->overall)
        return true;
    if (!field->shape)
        return take_column(decoder, bytes, table, field, values) &&
               scatter(decoder, table, field, values);
    if (!take_column(decoder, wire_take_part(&bytes), table, field, values))
        return false;
    if (field->kind == FIELD_LIST)
        return take_list(decoder, bytes, table, field, values);
    return make_arrays(decoder, table, field, values) && take_array(decoder, bytes, table, field);
}

static bool take_table(struct decoder *decoder, struct wire bytes, const struct table *table)
{
    const struct shape *shape = table->shape;
    struct wire parts[MAX_TAG + 1];

    for (size_t i = 0; i < shape->field_count; i++)
        parts[shape->fields[i].tag] = wire_of(bytes.at, 0);
    while (wire_left(&bytes) && !bytes.overrun) {
        const uint64_t tag = wire_take(&bytes);

        parts[tag <= MAX_TAG ? tag : 0] = wire_take_part(&bytes);
    }

    uint64_t *values = malloc(table->count * sizeof *values);
    bool ok = values && require(decoder, !bytes.overrun);
    for (const struct field *field = shape->fields;
         ok && field < shape->fields + shape->field_count; field++)
        ok = take_field(decoder, parts[field->tag], table, field, values);
    free(values);
    for (size_t i = 0; ok && shape->is_sound && i < table->count; i++)
        ok = require(decoder, shape->is_sound(table->cells[i].item));
    return ok;
}

static bool take_texts(struct decoder *decoder, struct wire bytes)
{
    struct run *run = &decoder->run;

    while (wire_left(&bytes)) {
        const struct wire part = wire_take_part(&bytes);
        const char *text = arena_strndup(&run->scratch, (const char *)part.at, wire_left(&part));

        if (!text || !require(decoder, *text && run->memory.bytes < run->max_bytes) ||
            !VECTOR_PUSH(&decoder->texts,
                         (struct text){.text = schema_copy_text(&run->memory, text)}))
            return false;
    }
    return !run->memory.failed;
}

static bool start_run(struct decoder *decoder, struct wire json, struct error *err)
{
    const struct frame *empty =
        json_read_frame(decoder->schemas, (const char *)json.at, wire_left(&json), err);

    run_restart(&decoder->run, empty ? empty->schema : NULL);
    decoder->texts.count = 0;
    frame_unref(empty);
    return empty;
}

struct frame *decoder_read(struct decoder *decoder, struct wire bytes, bool starts_run,
                           struct error *err)
{
    struct run *run = &decoder->run;
    struct cell cell;

    if (starts_run && !start_run(decoder, wire_take_part(&bytes), err))
        return NULL;
    decoder->damaged = !run->schema;
    decoder->frame = run->schema ? frame_new(run->schema) : NULL;
    if (decoder->frame) {
        const struct table table = run_begin_frame(run, decoder->frame, &cell);
        const bool ok =
            take_texts(decoder, wire_take_part(&bytes)) && take_table(decoder, bytes, &table);

        run_end_frame(run);
        if (ok)
            return decoder->frame;
    }
    if (decoder->damaged || run->too_large)
        error_fail(err, "a frame makes no sense");
    else
        error_no_memory(err);
    frame_unref(decoder->frame);
    run_restart(run, NULL);
    return NULL;
}
