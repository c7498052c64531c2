#include "store/codec/run.h"

#include <string.h>

void run_restart(struct run *run, const struct schema *schema)
{
    const struct schema *old = run->schema;

    arena_free(&run->memory);
    arena_free(&run->scratch);
    *run = (struct run){.max_bytes = run->max_bytes, .schema = schema ? schema_ref(schema) : NULL};
    schema_unref(old);
}

struct table run_begin_frame(struct run *run, const struct frame *frame, struct cell *cell)
{
    *cell = (struct cell){
        .item = (char *)UNCONST(struct frame, frame),
        .shape = &frame_shape,
        .slot = NO_SLOT,
        .is_new = !run->frames++,
    };
    run->frame = frame;
    run->frame_bytes = 0;
    return (struct table){&frame_shape, &run->root, cell, 1};
}

void run_end_frame(struct run *run)
{
    arena_free(&run->scratch);
}

static bool fits(struct run *run, size_t used, size_t count, size_t size)
{
    run->too_large |= used > run->max_bytes || count > (run->max_bytes - used) / size;
    return !run->too_large;
}

static bool charge(struct run *run, size_t count, const struct shape *shape)
{
    const size_t size = shape->size + sizeof(struct cell);

    if (!fits(run, run->frame_bytes, count, size))
        return false;
    run->frame_bytes += count * size;
    return true;
}

static void *remember(struct run *run, size_t count, size_t size)
{
    return fits(run, run->memory.bytes, count, size) ? arena_array(&run->memory, count, size)
                                                     : NULL;
}

static struct node *child_of(struct run *run, struct node *node, size_t index, size_t count)
{
    if (node && !node->children)
        node->children = remember(run, count, sizeof *node);
    return node && node->children ? &node->children[index] : NULL;
}

static struct node *column_of(struct run *run, const struct table *table, uint8_t tag)
{
    size_t tags = 0;

    for (size_t i = 0; !table->node->children && i < table->shape->field_count; i++)
        tags = MAX(tags, table->shape->fields[i].tag);
    return child_of(run, table->node, tag, tags + 1);
}

bool run_open_table(struct run *run, const struct table *outer, const struct field *field,
                    size_t count, struct table *out)
{
    struct node *column = column_of(run, outer, field->ids_of ? field->ids_of : field->tag);

    if (!column || !charge(run, count, field->shape))
        return false;
    *out = (struct table){
        .shape = field->shape,
        .node = field->kind == FIELD_ARRAY ? column : child_of(run, column, 0, 1),
        .cells = ARENA_NEW(&run->scratch, struct cell, count),
    };
    return out->node && out->cells;
}

bool run_open_struct(struct run *run, const struct table *outer, const struct field *field,
                     struct table *out)
{
    if (!run_open_table(run, outer, field, outer->count, out))
        return false;
    FOR_EACH (cell, outer->cells, outer->count)
        table_add(out, cell, cell->item + field->offset, 0);
    return true;
}

size_t run_widest(const struct run *run, const struct table *table, const struct field *field)
{
    size_t widest = 0;

    for (size_t i = 0; i < table->count; i++)
        if (*pointer_in(&table->cells[i], field))
            widest = MAX(widest, field->width(table->cells[i].item, run->schema));
    return widest;
}

bool run_gather_slot(struct run *run, const struct table *outer, const struct field *field,
                     size_t slot, struct table *table)
{
    const size_t slots = MAX(run->schema->event_count, run->schema->split_count);

    table->node = child_of(run, column_of(run, outer, field->tag), slot, slots);
    table->count = 0;
    FOR_EACH (cell, outer->cells, outer->count) {
        if (*pointer_in(cell, field) && slot < field->width(cell->item, run->schema)) {
            table_add(table, cell, *pointer_in(cell, field), slot);
            table->cells[table->count - 1].slot = (int16_t)slot;
        }
    }
    return table->node && charge(run, table->count, field->shape);
}

bool table_closes_group(const struct table *table, size_t row)
{
    const struct cell *cell = &table->cells[row];

    return row && cell[-1].id == cell->id && (row + 1 == table->count || cell[1].id != cell->id);
}

bool run_split_table(struct run *run, const struct table *table, const struct field *field,
                     struct table halves[2])
{
    struct node *own = child_of(run, column_of(run, table, field->tag), 0, 1);

    halves[0] = (struct table){.shape = table->shape, .node = table->node};
    halves[1] = (struct table){.shape = table->shape, .node = own};
    halves[0].cells = ARENA_NEW(&run->scratch, struct cell, table->count + table->count / 2);
    if (!own || !halves[0].cells)
        return false;
    halves[1].cells = halves[0].cells + table->count;
    for (size_t row = 0; row < table->count; row++) {
        struct table *half = &halves[table_closes_group(table, row)];

        half->cells[half->count++] = table->cells[row];
    }
    return true;
}

static uint64_t *values_up_to(struct run *run, struct by_id *known, size_t id)
{
    if (id < known->room)
        return known->values;

    const size_t room = MAX(id + 1 + id / 8, 2 * known->room);
    uint64_t *values = remember(run, room, sizeof *values);
    if (values && known->room)
        memcpy(values, known->values, known->room * sizeof *values);
    if (values)
        *known = (struct by_id){values, room};
    return values;
}

uint64_t *run_next_id(struct run *run, struct node *list, uint32_t id)
{
    const uint32_t place = id + 1;
    uint64_t *values = values_up_to(run, &list->values, place);

    return values ? &values[place] : NULL;
}

static uint64_t as_before(const struct clues *clues)
{
    return clues->cell->is_new ? clues->above : clues->earlier;
}

size_t field_guess_count(const struct field *field)
{
    size_t count = 1;

    while (count < MAX_GUESSES && field->guesses[count])
        count++;
    return count;
}

bool guesser_begin(struct run *run, const struct table *table, const struct field *field,
                   struct guesser *out)
{
    uint32_t last_id = 0;

    *out =
        (struct guesser){.clues = {.frame = run->frame, .offset = field->offset}, .field = field};
    if (!field->remembered && field->guesses[0])
        return true;
    for (size_t i = 0; i < table->count; i++)
        last_id = MAX(last_id, table->cells[i].id);

    struct node *column = column_of(run, table, field->tag);
    out->memory = column ? values_up_to(run, &column->values, last_id) : NULL;
    return out->memory;
}

void guesser_choose(struct guesser *guesser, size_t choice)
{
    guesser->guess = guesser->field->guesses[0] ? guesser->field->guesses[choice] : as_before;
    guesser->weight = guesser->field->weights[choice];
    guesser->clues.above = guesser->clues.sum = guesser->clues.weights = 0;
}
