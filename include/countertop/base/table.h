/* Text in aligned columns. Fill the cells row by row, then write the table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/base/buffer.h"
#include "countertop/base/text.h"

/* Leave `cells` zeroed. The last cell of a row starts at its column and is
 * as long as it needs to be, so it is the place for names. */
struct table {
    size_t columns;
    size_t left_aligned; /* so many of the first columns; the others go to the right */
    size_t remark_width; /* if not 0, the last column but one goes left too, and is no wider */
    enum charset charset;
    struct buffer cells; /* each ends in a NUL */
};

/* The text is made inert. */
void table_add(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same with what the buffer holds, which is then cleared. */
void table_take(struct table *table, struct buffer *text);

/* A cell for each text, up to a NULL. */
void table_add_all(struct table *table, const char *const *texts);
#define TABLE_ADD(table, ...) table_add_all(table, (const char *const[]){__VA_ARGS__, NULL})
/* A signed percentage after a mark; "new" for an infinite one, and nothing for NAN. */
void table_add_change(struct table *table, const char *mark, double percent);

/* Appends the table and frees it. Check `out->failed`. */
void table_finish(struct table *table, struct buffer *out);
