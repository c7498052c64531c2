#include "countertop/app/choose.h"

bool choose_set(const char *name, const struct options *options, struct resolver *resolver,
                struct scope *scope, struct selection *out, struct error *err)
{
    const size_t first = out->events.count;

    (void)options;
    (void)scope;
    if (strcmp(name, "default") != 0)
        return error_usage(err, "unknown set '%s'", name);
    if (!resolver_add(resolver,
                      "cycles,instructions,cache-misses,branch-misses,context-switches,"
                      "cpu-migrations,page-faults",
                      out, err))
        return false;
    for (size_t i = first; i < out->events.count; i++)
        out->events.items[i].optional = true;
    return true;
}

bool choose_events(const struct options *options, struct resolver *resolver, struct scope *scope,
                   struct selection *out, struct error *err)
{
    VECTOR_FOR_EACH (list, &options->events)
        if (!resolver_add(resolver, *list, out, err))
            return false;
    VECTOR_FOR_EACH (name, &options->sets)
        if (!choose_set(*name, options, resolver, scope, out, err))
            return false;
    return options->events.count || options->sets.count ||
           choose_set("default", options, resolver, scope, out, err);
}
