/* The numbers that people see, as every screen and report computes them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

struct value {
    double number;
    enum quality quality;
    bool no_activity; /* a metric has no value because all that it divides by was counted as 0 */
};

/* Events: per second, or the total, times the event's scale. Busy: percent of one CPU, or total
 * seconds. A raw number keeps the quality ESTIMATE when it covers only part of the time. */
struct value column_value(const struct frame *frame, const struct row *row, struct column column,
                          struct basis basis);

/* Fills `out`, which has room for 1 + event_count + metric_count, with the columns to show, in
 * order, and returns their number. */
size_t schema_columns(const struct schema *schema, struct column *out);

const char *column_name(const struct schema *schema, struct column column);
const char *column_title(const struct schema *schema, struct column column);
/* By name or title, in any case. */
bool column_find(const struct schema *schema, const char *name, struct column *out);
