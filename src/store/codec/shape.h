/* How the structs of a frame are stored. The encoder and the decoder know no struct: both walk the
 * tables in frame_shape.c, so a new field of a frame takes one row there.
 *
 * All structs of one shape and place make a table, which is stored column by column. A column holds
 * only how far each number is from a guess, and that is mostly 0. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "countertop/frame/frame.h"

enum {
    MAX_TAG = 31,
    MAX_GUESSES = 7,
    NO_SLOT = -1,
};

/* One struct of a table. */
struct cell {
    char *item;
    const struct cell *parent; /* NULL for the frame */
    const struct shape *shape;
    uint32_t id;  /* the same from frame to frame; see `key` */
    int16_t slot; /* its place in an array, or NO_SLOT */
    bool is_new;  /* no earlier frame of the run had that id */
};

/* What a guess may go by. Of the frame, that is only what comes earlier in the tables. */
struct clues {
    const struct frame *frame;
    const struct cell *cell;
    size_t offset;         /* of the field */
    uint64_t above;        /* the field in the cell before, or 0 */
    uint64_t earlier;      /* if it is remembered: what it last was under this id, or 0 */
    uint64_t weight;       /* if the guess has one */
    uint64_t sum, weights; /* and then these: fading sums over the cells before */
};

typedef uint64_t guess(const struct clues *clues);

enum field_kind {
    FIELD_NUMBER, /* an integer, bool or enum */
    FIELD_TEXT,   /* const char * */
    FIELD_STRUCT,
    FIELD_LIST,  /* a pointer to structs, and a size_t that counts them */
    FIELD_ARRAY, /* NULL, or a pointer to `width` structs; each slot is a table of its own */
};

/* A reader skips a tag that it does not know, and leaves a field that is not there zeroed. So add
 * rows freely. Never reuse a tag, or change a released row's guesses or what they rest on. */
struct field {
    uint8_t tag; /* from 1 to MAX_TAG */
    enum field_kind kind;
    size_t offset, size;

    /* The encoder takes the best for each column. With none, a field is guessed to stay as it was,
     * or in a new cell to be as above. */
    guess *guesses[MAX_GUESSES];
    bool remembered;             /* the guesses need `earlier` */
    guess *weights[MAX_GUESSES]; /* what each takes the field to be in proportion to; or NULL */
    /* Overrules them where it returns true. */
    bool (*derive)(const struct clues *clues, uint64_t *out);
    bool shared_out; /* rows with one id hold the parts of a whole, so the column may be split */
    uint64_t most;   /* of a bool or an enum; else 0 */

    const struct shape *shape;
    size_t count_offset;
    uint8_t ids_of; /* the tag of another list, whose structs may turn up in this one; or 0 */
    size_t (*width)(const void *item, const struct schema *schema);
};

struct shape {
    size_t size;
    const struct field *fields;
    size_t field_count;
    /* Tells the structs of a list apart, which gives them ids; without it they have their parent's.
     * It only affects the size of a store. */
    uint64_t (*key)(const void *item);
    /* What the rest of the program relies on, checked once a struct has been read. */
    bool (*is_sound)(const void *item);
};

extern const struct shape frame_shape;
