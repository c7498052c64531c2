/* What the encoder and the decoder each remember of a run of frames. Both do the same to it in the
 * same order, and so make the same guesses. */
#pragma once

#include "countertop/base/arena.h"
#include "store/codec/shape.h"

/* A number for each id. */
struct by_id {
    uint64_t *values;
    size_t room;
};

/* One for each table and each of its columns. They form a tree, as the shapes do. */
struct node {
    struct node *children; /* of a table, by tag; of an array, by slot; of any other, its table */
    struct by_id
        values; /* of a column, what it last was; of a list's table, the id that came next */
    uint32_t id_count;
};

/* Zeroed at first, but for `max_bytes`. */
struct run {
    size_t max_bytes;
    const struct schema *schema; /* NULL between runs */
    struct arena memory;
    struct node root;
    uint64_t frames;

    const struct frame *frame; /* these three are of the frame in hand */
    struct arena scratch;
    size_t frame_bytes;
    bool too_large;
};

/* How an id in a list is spelled; any other is itself plus ID_FIRST. */
enum {
    ID_SAME_ORDER,
    ID_NEW,
    ID_FIRST,
};

struct table {
    const struct shape *shape;
    struct node *node;
    struct cell *cells;
    size_t count;
};

/* Of the sums in `struct clues`. */
enum {
    FRACTION_BITS = 8,
    FADING_BITS = 5,
};

/* A column being walked from top to bottom. */
struct guesser {
    struct clues clues;
    const struct field *field;
    guess *guess, *weight;
    uint64_t *memory; /* by id, or NULL */
};

/* Starts a run of that schema; or with NULL only ends this one. */
void run_restart(struct run *run, const struct schema *schema);
/* The table of one frame; `cell` is room for its cell. */
struct table run_begin_frame(struct run *run, const struct frame *frame, struct cell *cell);
void run_end_frame(struct run *run);

/* The rest give NULL or false when memory runs out, or the frame is too large. */

/* The empty table that lies in a field of another, with room for `count` cells. */
bool run_open_table(struct run *run, const struct table *outer, const struct field *field,
                    size_t count, struct table *out);
/* The same for a member that is a struct, with a cell for each of `outer`. */
bool run_open_struct(struct run *run, const struct table *outer, const struct field *field,
                     struct table *out);
/* Fills an array's table, which came from run_open_table(), with the cells of one slot. */
bool run_gather_slot(struct run *run, const struct table *outer, const struct field *field,
                     size_t slot, struct table *table);
/* The greatest width of the arrays that are there. */
size_t run_widest(const struct run *run, const struct table *table, const struct field *field);

/* Sorts the rows into two tables, of which the second has those that table_closes_group(). */
bool run_split_table(struct run *run, const struct table *table, const struct field *field,
                     struct table halves[2]);
/* Whether the row is the last of several with one id. */
bool table_closes_group(const struct table *table, size_t row);

/* Where the id is kept that followed `id` in this list last time; UINT32_MAX for the first. */
uint64_t *run_next_id(struct run *run, struct node *list, uint32_t id);

size_t field_guess_count(const struct field *field);
bool guesser_begin(struct run *run, const struct table *table, const struct field *field,
                   struct guesser *out);
void guesser_choose(struct guesser *guesser, size_t choice);

static inline uint64_t guesser_guess(struct guesser *guesser, const struct cell *cell)
{
    struct clues *clues = &guesser->clues;
    uint64_t derived;

    clues->cell = cell;
    if (guesser->memory)
        clues->earlier = guesser->memory[cell->id];
    if (guesser->weight)
        clues->weight = guesser->weight(clues);
    if (guesser->field->derive && guesser->field->derive(clues, &derived))
        return derived;
    return guesser->guess(clues);
}

/* Moves on from the cell that was just guessed, and remembers nothing of it for later frames. */
static inline void guesser_pass(struct guesser *guesser, uint64_t value)
{
    struct clues *clues = &guesser->clues;

    clues->above = value;
    if (!guesser->weight)
        return;
    clues->sum += (value << FRACTION_BITS) - (clues->sum >> FADING_BITS);
    clues->weights += (clues->weight << FRACTION_BITS) - (clues->weights >> FADING_BITS);
}

static inline void guesser_learn(struct guesser *guesser, const struct cell *cell, uint64_t value)
{
    guesser_pass(guesser, value);
    if (guesser->memory)
        guesser->memory[cell->id] = value;
}

/* `index` is its place in a list or an array. */
static inline void table_add(struct table *table, const struct cell *parent, char *items,
                             size_t index)
{
    table->cells[table->count++] = (struct cell){
        .item = items + index * table->shape->size,
        .parent = parent,
        .shape = table->shape,
        .id = parent->id,
        .slot = NO_SLOT,
        .is_new = parent->is_new,
    };
}

static inline char **pointer_in(const struct cell *cell, const struct field *field)
{
    return (char **)(void *)(cell->item + field->offset);
}

static inline size_t *count_in(const struct cell *cell, const struct field *field)
{
    return (size_t *)(void *)(cell->item + field->count_offset);
}
