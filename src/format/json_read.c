#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/format/json.h"
#include "format/json_document.h"
#include "format/json_processes.h"

enum {
    HEADING_BYTES = 256
};

static const struct {
    const char *key;
    bool only_in_key_frames;
} schema_keys[] = {
    {"host", false},    {"engine", false},       {"scope", false},   {"events", false},
    {"kernel", true},   {"thread_slots", false}, {"delay_ns", true}, {"command_line", true},
    {"topology", true}, {"formulas", true},
};

struct json_reader {
    json_t *description; /* the schema's keys, as they last came */
    json_t *event_index;
    const struct schema *schema;
    struct registry *processes;
    bool key_due; /* the next frame does not follow on from the last */
};

struct json_reader *json_reader_new(void)
{
    struct json_reader *reader = calloc(1, sizeof *reader);

    if (reader && (reader->processes = registry_new()))
        return reader;
    free(reader);
    return NULL;
}

static void forget_schema(struct json_reader *reader)
{
    json_decref(reader->description);
    json_decref(reader->event_index);
    schema_unref(reader->schema);
}

void json_reader_free(struct json_reader *reader)
{
    if (!reader)
        return;
    forget_schema(reader);
    registry_free(reader->processes);
    free(reader);
}

void json_reader_restart(struct json_reader *reader)
{
    reader->key_due = true;
}

/* The schema's keys as they stand after this frame; NULL when memory runs out. */
static json_t *describe(const struct json_reader *reader, const json_t *root, bool key_frame)
{
    json_t *description = json_object();

    for (size_t i = 0; description && i < COUNT_OF(schema_keys); i++) {
        const char *key = schema_keys[i].key;
        json_t *value = json_object_get(root, key);

        if (!value && !key_frame && schema_keys[i].only_in_key_frames)
            value = json_object_get(reader->description, key);
        if (value && json_object_set(description, key, value) != 0) {
            json_decref(description);
            return NULL;
        }
    }
    return description;
}

static void follow_schema(struct json_reader *reader, struct json_input *in, const json_t *root,
                          bool key_frame)
{
    struct json_reader next = {.description = describe(reader, root, key_frame),
                               .processes = reader->processes,
                               .key_due = true};

    if (json_equal(next.description, reader->description)) {
        forget_schema(&next);
        return;
    }
    next.event_index = json_object();
    if (next.description && next.event_index)
        next.schema = input_schema(in, next.description, next.event_index);
    else
        input_no_memory(in);
    forget_schema(next.schema ? reader : &next);
    if (next.schema)
        *reader = next;
}

static bool check_version(const json_t *root, struct error *err)
{
    const double version = json_number_value(json_object_get(root, "version"));

    if (version < 1)
        return error_fail(err, "not a frame: it has no \"version\"");
    if (version <= JSON_FRAME_VERSION)
        return true;
    error_fail(err, "the frames are of version %g, and this countertop reads up to version %d",
               version, JSON_FRAME_VERSION);
    err->errnum = EPROTONOSUPPORT;
    return error_remedy(err, "use a newer countertop");
}

static const struct frame *decode(struct json_reader *reader, const struct json_document *document,
                                  struct error *err)
{
    const json_t *root = document->root;
    struct json_input in = {.err = err};
    const bool key = input_bool(&in, root, "key", false);

    follow_schema(reader, &in, root, key);
    if (in.failed)
        return NULL;

    struct frame *frame = frame_new(reader->schema);
    if (!frame) {
        error_no_memory(err);
        return NULL;
    }
    frame->key = key || reader->key_due;
    if (!input_frame(document, reader->event_index, frame, err) ||
        !input_processes(document, reader->processes, frame, err)) {
        frame_unref(frame);
        return NULL;
    }
    reader->key_due = false;
    return frame;
}

const struct frame *json_read_frame(struct json_reader *reader, const char *text, size_t length,
                                    struct error *err)
{
    AUTO(document_close) struct json_document document = {0};
    const bool ok =
        document_open(&document, text, length, err) && check_version(document.root, err);
    return ok ? decode(reader, &document, err) : NULL;
}

/* Only in a whole line as we write it does all else come first. A key's quotes cannot be in a text.
 */
const struct frame *json_read_overall(struct json_reader *reader, const char *text, size_t length,
                                      struct error *err)
{
    static const char rest[] = "},\"idle\":{";
    static const char end[] = "]}";
    const char *cut = memmem(text, length, rest, strlen(rest));
    const struct frame *frame = NULL;
    struct buffer start = {0};

    if (cut && memcmp(text + length - strlen(end), end, strlen(end)) == 0 &&
        memmem(text, (size_t)(cut - text), "},\"all\":{", strlen("},\"all\":{"))) {
        buffer_add(&start, text, (size_t)(cut - text));
        buffer_puts(&start, "}}");
        frame = json_read_frame(reader, start.data, start.length, err);
        buffer_free(&start);
    }
    return frame ? frame : json_read_frame(reader, text, length, err);
}

static bool read_stamp(const char *text, size_t length, struct frame_stamp *out)
{
    struct error err;
    struct json_input in = {.err = &err};
    AUTO(document_close) struct json_document document = {0};
    const json_t *root = document_open(&document, text, length, &err) ? document.root : NULL;

    out->time_ns = input_time(&in, root, "time", "time_ns");
    out->seq = input_u64(&in, root, "seq", 0);
    out->interval_ns = input_time(&in, root, "interval", "interval_ns");
    out->key = input_bool(&in, root, "key", false);
    return !in.failed;
}

bool json_peek_frame(const char *text, size_t length, struct frame_stamp *out)
{
    static const char start[] = "{\"version\":";
    static const char host[] = ",\"host\":";
    const char *end = memmem(text, MIN(length, (size_t)HEADING_BYTES), host, strlen(host));
    char heading[HEADING_BYTES];

    if (end && memmem(text, (size_t)(end - text), start, strlen(start)) == text) {
        memcpy(heading, text, (size_t)(end - text));
        heading[end - text] = '}';
        if (read_stamp(heading, (size_t)(end - text) + 1, out))
            return true;
    }
    return length && *text == '{' && read_stamp(text, length, out);
}

bool json_is_valid(const char *text, size_t length)
{
    struct error err;
    AUTO(document_close) struct json_document document = {0};
    struct json_input in = {.err = &err, .failed = !document_open(&document, text, length, &err)};

    for (enum json_list_name name = 0; name < LIST_NAME_COUNT; name++)
        for (struct json_list list = document_list(&in, &document, name, SIZE_MAX);
             list_next(&in, &list);)
            continue;
    return !in.failed;
}
