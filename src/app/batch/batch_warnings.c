#include <string.h>

#include "app/batch/batch.h"
#include "app/messages.h"

enum {
    MAX_WARNINGS = 4096, /* remembered, and so given */
    MAX_NAMES = 8,       /* in one warning */
};

static bool is_new(struct warnings *warnings, const char *text)
{
    return warnings->said.by_hash.count < MAX_WARNINGS &&
           !string_pool_find(&warnings->said, text) && string_pool_intern(&warnings->said, text);
}

static bool cannot_count(const struct event_info *event)
{
    return event->state != EVENT_ENABLED && event->state != EVENT_DISABLED;
}

static bool share_a_fate(const struct event_info *a, const struct event_info *b)
{
    return a->state == b->state && strcmp(a->reason, b->reason) == 0;
}

/* Lists the events from `first` on that share its fate and have not been named yet. */
static void list_unnamed(struct warnings *warnings, const struct schema *schema, size_t first,
                         struct buffer *names)
{
    AUTO(buffer_free) struct buffer key = {0};
    size_t count = 0;

    for (size_t i = first; i < schema->event_count; i++) {
        const struct event_info *event = &schema->events[i];

        if (!share_a_fate(event, &schema->events[first]))
            continue;
        buffer_clear(&key);
        buffer_printf(&key, "%s\n%d", event->label.name, (int)event->state);
        if (is_new(warnings, buffer_text(&key)) && count++ < MAX_NAMES)
            buffer_printf(names, "%s%s", count > 1 ? ", " : "", event->label.name);
    }
    if (count > MAX_NAMES)
        buffer_printf(names, " and %zu more", count - MAX_NAMES);
}

static void warn_of_events(struct warnings *warnings, const struct schema *schema)
{
    AUTO(buffer_free) struct buffer names = {0};

    for (size_t i = 0; i < schema->event_count; i++) {
        const struct event_info *event = &schema->events[i];

        buffer_clear(&names);
        if (cannot_count(event))
            list_unnamed(warnings, schema, i, &names);
        if (names.length)
            report_warning("%s: %s%s%s%s%s", names.data, event_state_names[event->state],
                           *event->reason ? ": " : "", event->reason, *event->remedy ? "; " : "",
                           event->remedy);
    }
}

void warnings_give(struct warnings *warnings, const struct frame *frame)
{
    if (warnings->schema != frame->schema) {
        schema_unref(warnings->schema);
        warnings->schema = schema_ref(frame->schema);
        warn_of_events(warnings, frame->schema);
    }
    for (size_t i = 0; i < frame->note_count; i++)
        if (is_new(warnings, frame->notes[i]))
            report_warning("%s", frame->notes[i]);
}

void warnings_free(struct warnings *warnings)
{
    string_pool_free(&warnings->said);
    schema_unref(warnings->schema);
    warnings->schema = NULL;
}
