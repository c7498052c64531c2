#include "countertop/event/set.h"

bool set_each(set_visitor *visit, void *context)
{
    return visit(&(struct set_entry){"default", "Cycles, misses, switches and faults"}, context);
}
