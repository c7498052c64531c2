/* Typed fields from JSON that may come from anywhere.
 *
 * A missing field, or null, gives the default. A field of the wrong type or range gives it too, and
 * sets `failed`, which stays set: read a whole object, then check once. `object` may be NULL. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/error.h"
#include "countertop/frame/frame.h"

struct json_input {
    struct error *err; /* gets the first fault */
    bool failed;
};

/* An object, or NULL. Unlike jansson alone, it takes every unsigned 64-bit integer. */
json_t *input_parse(const char *text, size_t length, struct error *err);

/* Of the string that starts `text`, with its quotes; all of `text` if it does not end. */
size_t input_string_length(const char *text, size_t length);

/* Fails if the array at `key` is too long. */
bool input_check_length(struct json_input *in, const char *key, size_t length, size_t most);

/* Both return false. */
bool input_fail(struct json_input *in, const char *key, const char *fault);
bool input_no_memory(struct json_input *in);

bool input_has(const json_t *object, const char *key);
bool input_bool(struct json_input *in, const json_t *object, const char *key, bool otherwise);
uint64_t input_u64(struct json_input *in, const json_t *object, const char *key,
                   uint64_t otherwise);
uint64_t input_u64_at(struct json_input *in, const json_t *array, size_t index);
/* From 0 to `most`, which is below 2^53; by default -1. */
int64_t input_id(struct json_input *in, const json_t *object, const char *key, int64_t most);
double input_real(struct json_input *in, const json_t *object, const char *key, double otherwise);
/* `exact_key` in nanoseconds if it is there, or else `key` in seconds. */
uint64_t input_time(struct json_input *in, const json_t *object, const char *key,
                    const char *exact_key);

/* A copy in `arena`; by default "". */
const char *input_text(struct json_input *in, const json_t *object, const char *key,
                       struct arena *arena);
/* An index into `names`. */
unsigned input_choice(struct json_input *in, const json_t *object, const char *key,
                      const char *const *names, unsigned count, unsigned otherwise);

/* By default NULL, which jansson takes for empty. */
json_t *input_object(struct json_input *in, const json_t *object, const char *key);
json_t *input_array(struct json_input *in, const json_t *object, const char *key, size_t most);
/* The same, for an array that must hold only objects. */
json_t *input_objects(struct json_input *in, const json_t *object, const char *key, size_t most);

/* The schema that a frame's keys describe, or NULL. Fills `index` with each event's number, by its
 * name. */
const struct schema *input_schema(struct json_input *in, const json_t *description, json_t *index);
