#include "countertop/profile/study.h"

bool study_each(study_visitor *visit, void *context)
{
    (void)visit, (void)context;
    return true;
}

bool study_select(const char *name, struct resolver *resolver, struct selection *out,
                  struct error *err)
{
    (void)resolver, (void)out;
    return error_usage(err, "there is no study named '%s'", name);
}
