/* Only quotes, brackets and commas are read here. jansson judges every value. */
#include "format/json_document.h"

#include <string.h>

#include "countertop/base/buffer.h"
#include "countertop/base/limits.h"

/* In one row, or in all that is outside the lists. jansson takes up to 120 bytes for each. */
enum {
    MAX_VALUES = 1 << 21
};

static const char *const list_keys[LIST_NAME_COUNT] = {
    [LIST_CPUS] = "cpus",         [LIST_THREADS] = "threads",     [LIST_RESTING] = "resting",
    [LIST_BRANCHES] = "branches", [LIST_PROCESSES] = "processes",
};

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
        at++;
    return at;
}

/* The comma or closing bracket that ends a value or a member, or else `end`. Adds to `values`. */
static const char *skip_item(const char *at, const char *end, size_t *values)
{
    for (size_t depth = 0; at < end; at++) {
        if (*at == '"') {
            at += input_string_length(at, (size_t)(end - at)) - 1;
        } else if (*at == '{' || *at == '[') {
            depth++;
            ++*values;
        } else if (*at == ',' || *at == '}' || *at == ']') {
            if (!depth)
                break;
            depth -= *at != ',';
            *values += *at == ',';
        }
    }
    return at;
}

static json_t *parse_within_limit(const char *text, size_t length, size_t values, struct error *err)
{
    if (values <= MAX_VALUES)
        return input_parse(text, length, err);
    error_fail(err, "a row, or what lies outside the rows, has more than the limit of %d values",
               MAX_VALUES);
    return NULL;
}

/* If the member at `at` is one of the lists, that list, with its `at` just inside the bracket. */
static struct json_list *start_list(struct json_document *document, const char *at, const char *end)
{
    if (at == end || *at != '"')
        return NULL;

    const size_t length = input_string_length(at, (size_t)(end - at));
    const char *colon = skip_space(at + length, end);
    const char *bracket = colon < end && *colon == ':' ? skip_space(colon + 1, end) : end;

    for (size_t i = 0; i < LIST_NAME_COUNT && bracket < end; i++) {
        if (length != strlen(list_keys[i]) + 2 || memcmp(at + 1, list_keys[i], length - 2) != 0)
            continue;
        /* Of a key that comes twice, the last holds. */
        document->lists[i] = (struct json_list){.at = *bracket == '[' ? bracket + 1 : NULL};
        return document->lists[i].at ? &document->lists[i] : NULL;
    }
    return NULL;
}

static void measure_list(struct json_list *list, const char *end)
{
    size_t ignored = 0;

    list->end = skip_space(list->at, end);
    if (list->end < end && *list->end == ']')
        return;
    for (list->count = 1;; list->count++, list->end++) {
        list->end = skip_item(list->end, end, &ignored);
        if (list->end == end || *list->end != ',')
            return;
    }
}

bool document_open(struct json_document *document, const char *text, size_t length,
                   struct error *err)
{
    const char *const end = text + length;
    const char *copied = text;
    const char *at = skip_space(text, end);
    AUTO(buffer_free) struct buffer rest = {0};
    size_t values = 0;

    *document = (struct json_document){.length = length};
    if (length > MAX_JSON_BYTES)
        return input_parse(text, length, err);
    if (at < end && *at != '{')
        return error_fail(err, *at == '[' ? "not a JSON object" : "not JSON: '{' expected");
    while (at < end && (!values++ || *at == ',')) {
        struct json_list *list = start_list(document, skip_space(++at, end), end);

        if (list) {
            measure_list(list, end);
            buffer_add(&rest, copied, (size_t)(list->at - copied));
            copied = list->end;
            at = MIN(copied + 1, end);
        }
        at = skip_item(at, end, &values);
    }
    buffer_add(&rest, copied, (size_t)(end - copied));
    if (rest.failed)
        error_no_memory(err);
    else
        document->root = parse_within_limit(buffer_text(&rest), rest.length, values, err);
    return document->root;
}

void document_close(struct json_document *document)
{
    json_decref(document->root);
}

struct json_list document_list(struct json_input *in, const struct json_document *document,
                               enum json_list_name name, size_t most)
{
    struct json_list list = document->lists[name];

    list.key = list_keys[name];
    if (json_array_size(input_array(in, document->root, list.key, SIZE_MAX)))
        input_fail(in, list.key, "is spelled with escapes");
    return input_check_length(in, list.key, list.count, most) && !in->failed
               ? list
               : (struct json_list){0};
}

const json_t *list_next(struct json_input *in, struct json_list *list)
{
    json_decref(list->current);
    list->current = NULL;
    if (!list->count || !list->at || in->failed)
        return NULL;

    size_t values = 0;
    const char *start = skip_space(list->at, list->end);
    const char *stop = skip_item(start, list->end, &values);

    list->at = stop < list->end ? stop + 1 : NULL;
    if (start == stop || *start != '{')
        input_fail(in, list->key, "holds something that is not an object");
    else if (!(list->current = parse_within_limit(start, (size_t)(stop - start), values, in->err)))
        in->failed = true;
    return list->current;
}
