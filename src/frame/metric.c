#include "countertop/frame/metric.h"

bool metrics_bind(struct schema *schema, struct error *err)
{
    (void)schema;
    (void)err;
    return true;
}

struct value metric_value(const struct frame *frame, const struct row *row, size_t metric,
                          bool totals)
{
    (void)frame;
    (void)row;
    (void)metric;
    (void)totals;
    return (struct value){.quality = QUALITY_ABSENT};
}
