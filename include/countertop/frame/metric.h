/* Derived columns: formulas over a row's own counts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "countertop/base/error.h"
#include "countertop/frame/frame.h"

/* Compiles each metric's formula into the schema's arena, once its events are in place. A name that
 * the schema lacks is an input without a value. Fails on a malformed formula. */
bool metrics_bind(struct schema *schema, struct error *err);

/* Over this interval, or over the totals; times the metric's scale. A missing input gives no value,
 * and an estimated one an estimate. */
struct value metric_value(const struct frame *frame, const struct row *row, size_t metric,
                          bool totals);

/* Whether the formula's last act is max(0, ...) or min(1, ...), and that hides more than rounding.
 */
bool metric_is_clamped(const struct frame *frame, const struct row *row, size_t metric,
                       bool totals);
