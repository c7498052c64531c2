#include "countertop/app/subcommand.h"
#include "countertop/event/resolver.h"

static bool add_name(const struct event_entry *entry, void *out)
{
    buffer_printf(out, "%s\n", entry->name);
    return true;
}

int list_main(const struct options *options)
{
    struct error err;
    struct buffer out = {0};
    struct resolver *resolver = resolver_open(options->event_list, &err);

    if (!resolver)
        return report_error(&err);
    resolver_each(resolver, add_name, &out);

    const int status = print_output(&out);
    buffer_free(&out);
    resolver_close(resolver);
    return status;
}
