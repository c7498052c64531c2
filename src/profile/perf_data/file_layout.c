#include "profile/perf_data/file_layout.h"

#include "profile/perf_data/append.h"
#include "profile/perf_data/sample.h"

enum {
    WORD = sizeof(uint64_t),
    FEATURE_BITS_SIZE = 32,
};

struct described_event {
    const char *attr;
    uint64_t id;
    const char *name;
};

struct description {
    VECTOR(struct described_event) events;
    struct cursor features[FEATURE_PMUS + 1];
    bool failed;
};

static void take_record(struct description *description, struct perf_record record,
                        struct cursor *rest)
{
    struct cursor *body = &record.body;

    if (record.type == RECORD_ATTR) {
        const char *attr = cursor_take(body, STORED_ATTR_SIZE);

        description->failed |= !VECTOR_PUSH(&description->events,
                                            (struct described_event){attr, cursor_u64(body), ""});
    } else if (record.type == RECORD_EVENT_UPDATE) {
        cursor_u64(body); /* that it is a name */
        const uint64_t id = cursor_u64(body);

        VECTOR_FOR_EACH (event, &description->events)
            if (event->id == id)
                event->name = cursor_text(body);
    } else if (record.type == RECORD_TRACING_DATA) {
        description->features[FEATURE_TRACING_DATA] = cursor_split(rest, cursor_u32(body), 1);
    } else if (record.type == RECORD_FEATURE) {
        const uint64_t feature = cursor_u64(body);

        description->features[feature] = *body;
    }
}

static void append_event_names(const struct description *description, struct buffer *out)
{
    append_u32(out, (uint32_t)description->events.count);
    append_u32(out, STORED_ATTR_SIZE);
    VECTOR_FOR_EACH (event, &description->events) {
        buffer_add(out, event->attr, STORED_ATTR_SIZE);
        append_u32(out, 1);
        append_string(out, event->name);
        append_u64(out, event->id);
    }
}

static void append_section(struct buffer *out, uint64_t offset, uint64_t size)
{
    append_u64(out, offset);
    append_u64(out, size);
}

/* Returns a bit for each. `offset` is where they will be. */
static uint64_t append_features(const struct description *description, uint64_t offset,
                                struct buffer *out)
{
    const struct cursor *features = description->features;
    uint64_t present = 0;

    for (size_t i = 0; i < COUNT_OF(description->features); i++) {
        present |= (uint64_t)(features[i].left != 0) << i;
        offset += features[i].left ? SECTION_SIZE : 0;
    }
    for (size_t i = 0; i < COUNT_OF(description->features); offset += features[i++].left)
        if (features[i].left)
            append_section(out, offset, features[i].left);
    for (size_t i = 0; i < COUNT_OF(description->features); i++)
        if (features[i].left)
            buffer_add(out, features[i].at, features[i].left);
    return present;
}

/* It takes less room for each event than the records of the preamble do. */
static void append_head(const struct description *description, uint64_t data_start,
                        uint64_t data_end, uint64_t features, struct buffer *out)
{
    const size_t count = description->events.count;
    const uint64_t entry_size = STORED_ATTR_SIZE + SECTION_SIZE;

    append_u64(out, PERF_DATA_MAGIC);
    append_u64(out, FILE_HEADER_SIZE);
    append_u64(out, entry_size);
    append_section(out, FILE_HEADER_SIZE + count * WORD, count * entry_size);
    append_section(out, data_start, data_end - data_start);
    append_section(out, 0, 0); /* unused */
    append_u64(out, features);
    buffer_fill(out, '\0', FEATURE_BITS_SIZE - WORD);

    VECTOR_FOR_EACH (event, &description->events)
        append_u64(out, event->id);
    for (size_t i = 0; i < count; i++) {
        buffer_add(out, description->events.items[i].attr, STORED_ATTR_SIZE);
        append_section(out, FILE_HEADER_SIZE + i * WORD, WORD);
    }
}

void file_layout_make(const struct buffer *preamble, uint64_t size, struct buffer *head,
                      struct buffer *tail)
{
    struct cursor bytes = {.at = buffer_text(preamble), .left = preamble->length};
    struct description description = {0};
    AUTO(buffer_free) struct buffer names = {0};
    struct perf_record record;

    cursor_take(&bytes, PIPE_HEADER_SIZE);
    while (record_next(&bytes, &record))
        take_record(&description, record, &bytes);
    append_event_names(&description, &names);
    description.features[FEATURE_EVENT_NAMES] =
        (struct cursor){.at = names.data, .left = names.length};

    append_head(&description, preamble->length, size, append_features(&description, size, tail),
                head);
    head->failed |= preamble->failed || description.failed || names.failed;
    VECTOR_FREE(&description.events);
}
