#include "countertop/event/vendor.h"

bool vendor_load(struct vendor_list *list, const char *path, struct pmu_table *pmus,
                 struct error *err)
{
    (void)list, (void)pmus;
    return error_usage(err, "cannot read %s: vendor lists are not supported yet", path);
}

const struct vendor_event *vendor_find(const struct vendor_list *list, const char *name)
{
    (void)list, (void)name;
    return NULL;
}

void vendor_free(struct vendor_list *list)
{
    arena_free(&list->arena);
}
