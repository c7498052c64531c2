#include "support/selection_text.h"

#include <inttypes.h>

#include "countertop/base/text.h"
#include "support/unit.h"

static void put_encoding(struct buffer *out, const struct encoding *encoding)
{
    const struct perf_config *config = &encoding->config;
    const bool flags[] = {config->exclude_user,   config->exclude_kernel, config->exclude_hv,
                          config->exclude_idle,   config->exclude_host,   config->exclude_guest,
                          config->precise_ip > 0, config->precise_ip > 1, config->precise_ip > 2,
                          config->pinned,         config->exclusive};
    const char *separator = "/";

    buffer_printf(out, " %s:%" PRIu32 ":%" PRIx64, encoding->pmu, config->type, config->config);
    if (config->config1 || config->config2)
        buffer_printf(out, ":%" PRIx64, config->config1);
    if (config->config2)
        buffer_printf(out, ":%" PRIx64, config->config2);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (flags[i]) {
            buffer_printf(out, "%s%c", separator, "UKHIOGpppDe"[i]);
            separator = "";
        }
    }
}

static void put_selection(struct buffer *out, const struct selection *selection)
{
    VECTOR_FOR_EACH (event, &selection->events) {
        buffer_printf(out, "%s%s", out->length ? "; " : "", event->label.name);
        if (event->group)
            buffer_printf(out, "{%" PRIu32 "}", event->group);
        if (event->state != EVENT_ENABLED)
            buffer_printf(out, "!%s", event_state_names[event->state]);
        for (size_t i = 0; i < event->encoding_count; i++)
            put_encoding(out, &event->encodings[i]);
    }
}

void assert_resolves(struct resolver *resolver, const char *list, const char *expected)
{
    struct selection selection = {0};
    struct buffer got = {0};
    struct error err;
    const char *message = text_after(expected, "error: ");
    const bool good = resolver_add(resolver, list, &selection, &err);

    if (good)
        put_selection(&got, &selection);
    else
        buffer_printf(&got, "error: %s; %s", err.cause, err.remedy);
    if (message ? good || !strstr(buffer_text(&got), message)
                : strcmp(buffer_text(&got), expected) != 0)
        fail_msg("%s\n  expected %s\n       got %s", list, expected, buffer_text(&got));
    if (!good) {
        assert_int_equal(err.kind, ERROR_USAGE);
        assert_int_equal(selection.events.count, 0);
        assert_int_equal(selection.last_group, 0);
    }
    buffer_free(&got);
    selection_free(&selection);
}
