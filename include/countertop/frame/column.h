/* The numbers that people see, as every screen and report computes them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "countertop/frame/frame.h"

enum column_kind {
    COLUMN_BUSY,
    COLUMN_EVENT,
    COLUMN_METRIC,
};

#define BUSY_COLUMN_NAME "%CPU"

struct column {
    enum column_kind kind;
    uint32_t index; /* of the event or metric */
};

struct basis {
    bool totals; /* since the last reset, instead of this interval's rate */
    bool raw;    /* as counted, not scaled for multiplexing */
};

/* Events: per second, or the total, times the event's scale. Busy: percent of one CPU, or total
 * seconds. A raw number keeps the quality ESTIMATE when it covers only part of the time. */
struct value column_value(const struct frame *frame, const struct row *row, struct column column,
                          struct basis basis);

/* The column of that schema, as another frame has it on its row `before`, which may be NULL. Absent
 * unless that frame counted the same thing. */
struct value column_value_before(const struct schema *schema, struct column column,
                                 const struct frame *baseline, const struct row *before,
                                 struct basis basis);
/* It has a number only if both have, and is an estimate if either is. */
struct value value_change(struct value now, struct value before);

/* Whether people see the column as they see %CPU: its value, in nanoseconds a second, times this.
 */
#define PERCENT_OF_A_SECOND 1e-7
bool column_is_share_of_time(const struct schema *schema, struct column column, struct basis basis);

/* The columns to show, in order, with room for the hidden ones. NULL, with a count of 0, when
 * memory runs out. */
struct column *schema_columns(const struct schema *schema, struct arena *arena, size_t *count);

const char *column_name(const struct schema *schema, struct column column);
const char *column_title(const struct schema *schema, struct column column);
/* By name, heading or alias, in any case. */
bool column_find(const struct schema *schema, const char *name, struct column *out);

/* What a command names: everything, a family of events, or one column. */
struct command_target {
    bool all;
    const char *family; /* in the schema; or NULL */
    struct column column;
};

bool target_find(const struct schema *schema, const char *text, struct command_target *out,
                 struct error *err);
bool target_has(const struct schema *schema, const struct command_target *target,
                struct column column);
