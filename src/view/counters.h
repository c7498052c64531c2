/* The counters as the user handles them: a family of events counts as one. */
#pragma once

#include "countertop/base/arena.h"
#include "countertop/frame/column.h"
#include "countertop/view/readout.h"

/* A column, or a family. */
struct counter_item {
    const char *name;
    bool family;
    struct column column; /* of a family, its first event */
};

struct counter_items {
    struct counter_item *items;
    size_t count;
};

/* What the number keys reach: families and other events, the hidden ones last.
 * False when memory runs out. */
bool counters_numbered(const struct schema *schema, struct arena *arena, struct counter_items *out);

enum counter_order {
    COUNTERS_AS_GIVEN,
    COUNTERS_BY_RATE,
    COUNTERS_BY_TOTAL,
    COUNTER_ORDER_COUNT,
};

struct counter_query {
    enum counter_order
        order; /* as given, each family stands above its events; else all are first */
    bool inverted;
    bool raw;
    const struct frame *baseline; /* to order by the change from it; or NULL */
    bool hide_zero;               /* leave out events that have counted nothing since their reset */
    const char *filter;           /* part of a name, or NULL */
};

/* Of the row `all`; its change if there is a baseline. */
struct value counter_value(const struct frame *frame, struct column column, struct basis basis,
                           const struct frame *baseline);

/* One row for each family and column. False when memory runs out. */
bool counters_listed(const struct frame *frame, const struct counter_query *query,
                     struct arena *arena, struct counter_items *out);

/* Of an event or a family. */
struct counter_status {
    enum event_state state; /* enabled if any event is; else disabled if any is */
    size_t events, enabled, disabled;
    size_t active;   /* the events that have counted something since their reset */
    double coverage; /* the least among the events; NAN for none */
    bool user_only;
};

struct counter_status counter_status(const struct frame *frame, const struct counter_item *counter,
                                     bool totals);

/* The coverage if it is counting, else the state. */
struct readout counter_condition(const struct counter_status *status);
