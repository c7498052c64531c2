/* Event lists, resolved on a described server; and the same text as a PMU's format. */
#include <stdlib.h>
#include <string.h>

#include "countertop/event/resolver.h"
#include "countertop/kernel/pmu.h"
#include "support/described_pmus.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_selection(const struct selection *selection)
{
    VECTOR_FOR_EACH (event, &selection->events) {
        if (!*event->label.name ||
            (event->state == EVENT_ENABLED ? !event->encoding_count : !*event->reason))
            abort();
        for (const struct event_spec *other = selection->events.items; other < event; other++)
            if (strcmp(other->label.name, event->label.name) == 0)
                abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct resolver *resolver;
    struct selection selection = {0};
    struct pmu_format format;
    struct error err;
    char *text = strndup((const char *)data, size);

    if (!resolver) {
        describe_server();
        resolver = resolver_open(NULL, &err);
    }
    if (!resolver_add(resolver, text, &selection, &err) && (selection.events.count || !*err.cause))
        abort();
    check_selection(&selection);
    if (pmu_format_parse(text, &format) && (format.word > 3 || !format.mask))
        abort();
    selection_free(&selection);
    free(text);
    return 0;
}
