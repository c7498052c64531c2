/* A frame's JSON, with its long lists of rows left as text until each row is wanted. Parsed whole,
 * a frame would take 15 to 75 times its size. */
#pragma once

#include "countertop/format/json_input.h"

enum json_list_name {
    LIST_CPUS,
    LIST_THREADS,
    LIST_RESTING,
    LIST_BRANCHES,
    LIST_PROCESSES,
    LIST_NAME_COUNT
};

/* A cursor over a list's objects. Copy the document's to read it. */
struct json_list {
    const char *key;
    const char *at, *end;
    size_t count;
    json_t *current;
};

struct json_document {
    json_t *root; /* those lists are empty here */
    size_t length;
    struct json_list lists[LIST_NAME_COUNT];
};

/* Borrows `text`. On failure `root` is NULL. Either way, close it. */
bool document_open(struct json_document *document, const char *text, size_t length,
                   struct error *err);
void document_close(struct json_document *document);

/* Fails `in` and gives an empty list if it is none, or has more than `most` entries. */
struct json_list document_list(struct json_input *in, const struct json_document *document,
                               enum json_list_name name, size_t most);

/* The next object, which lasts until the next call. Call it until it gives NULL, which it does at
 * the end and once `in` has failed. */
const json_t *list_next(struct json_input *in, struct json_list *list);

/* Fills in a new frame, whose `key` is set. */
bool input_frame(const struct json_document *document, const json_t *event_index,
                 struct frame *frame, struct error *err);
