#include "countertop/format/json_input.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "countertop/base/buffer.h"
#include "countertop/base/clock.h"
#include "countertop/base/limits.h"
#include "countertop/base/number.h"

#define LARGEST_SIGNED "9223372036854775807"

size_t input_string_length(const char *text, size_t length)
{
    size_t at = 1;

    while (at < length && text[at] != '"')
        at += text[at] == '\\' ? 2 : 1;
    return MIN(at + 1, length);
}

static size_t span_of(const char *text, size_t length, const char *bytes)
{
    size_t at = 0;

    while (at < length && text[at] && strchr(bytes, text[at]))
        at++;
    return at;
}

static bool is_huge_integer(const char *number, size_t length)
{
    const size_t digits = strlen(LARGEST_SIGNED);

    return span_of(number, length, "0123456789") == length &&
           (length > digits || (length == digits && memcmp(number, LARGEST_SIGNED, digits) > 0));
}

/* jansson's integers are signed, so those of 2^63 and above go through it as strings. */
static void quote_huge_integers(const char *text, size_t length, struct buffer *out)
{
    while (length) {
        const size_t number = span_of(text, length, "0123456789+-.eE");
        const size_t size = *text == '"' ? input_string_length(text, length) : MAX(number, 1);
        const bool quoted = is_huge_integer(text, number);

        buffer_fill(out, '"', quoted);
        buffer_add(out, text, size);
        buffer_fill(out, '"', quoted);
        text += size;
        length -= size;
    }
}

json_t *input_parse(const char *text, size_t length, struct error *err)
{
    json_error_t fault;

    if (length > MAX_JSON_BYTES) {
        error_fail(err, "a frame is larger than the limit of %d MiB", MAX_JSON_BYTES >> 20);
        return NULL;
    }

    /* jansson takes most failed allocations for faults of the text, but malloc() leaves errno. */
    errno = 0;

    json_t *root = json_loadb(text, length, 0, &fault);
    if (!root && json_error_code(&fault) == json_error_numeric_overflow) {
        AUTO(buffer_free) struct buffer quoted = {0};

        quote_huge_integers(text, length, &quoted);
        if (quoted.failed) {
            error_no_memory(err);
            return NULL;
        }
        root = json_loadb(quoted.data, quoted.length, 0, &fault);
    }
    if (json_is_object(root))
        return root;
    if (root)
        error_fail(err, "not a JSON object");
    else if (errno == ENOMEM)
        error_no_memory(err);
    else if (json_error_code(&fault) == json_error_null_character)
        error_fail(err, "a string holds a NUL");
    else
        error_fail(err, "not JSON: %s", fault.text);
    json_decref(root);
    return NULL;
}

bool input_fail(struct json_input *in, const char *key, const char *fault)
{
    if (!in->failed)
        error_fail(in->err, "\"%s\" %s", key, fault);
    in->failed = true;
    return false;
}

bool input_no_memory(struct json_input *in)
{
    in->failed = true;
    return error_no_memory(in->err);
}

static json_t *field(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);

    return json_is_null(value) ? NULL : value;
}

static json_t *field_of_type(struct json_input *in, const json_t *object, const char *key,
                             json_type type, const char *fault)
{
    json_t *value = field(object, key);

    if (!value || json_typeof(value) == type)
        return value;
    input_fail(in, key, fault);
    return NULL;
}

bool input_has(const json_t *object, const char *key)
{
    return field(object, key);
}

bool input_bool(struct json_input *in, const json_t *object, const char *key, bool otherwise)
{
    const json_t *value = field(object, key);

    if (value && !json_is_boolean(value))
        input_fail(in, key, "is neither true nor false");
    return json_is_boolean(value) ? json_is_true(value) : otherwise;
}

/* A real is taken too, since tools such as jq rewrite large integers that way. */
static uint64_t to_u64(struct json_input *in, const json_t *value, const char *key)
{
    const double real = json_real_value(value);
    uint64_t number = 0;

    if (json_is_integer(value) && json_integer_value(value) >= 0)
        return (uint64_t)json_integer_value(value);
    if (json_is_real(value) && real >= 0 && real < 0x1p64 && real == floor(real))
        return (uint64_t)real;
    if (json_is_string(value) && number_parse_decimal(json_string_value(value), &number))
        return number;
    input_fail(in, key, "is not a whole number from 0 to 2^64-1");
    return 0;
}

uint64_t input_u64(struct json_input *in, const json_t *object, const char *key, uint64_t otherwise)
{
    const json_t *value = field(object, key);

    return value ? to_u64(in, value, key) : otherwise;
}

uint64_t input_u64_at(struct json_input *in, const json_t *array, size_t index)
{
    return to_u64(in, json_array_get(array, index), "an array's element");
}

int64_t input_id(struct json_input *in, const json_t *object, const char *key, int64_t most)
{
    const double id = input_real(in, object, key, -1);

    if (id >= -1 && id <= (double)most && id == floor(id))
        return (int64_t)id;
    input_fail(in, key, "is out of range");
    return -1;
}

double input_real(struct json_input *in, const json_t *object, const char *key, double otherwise)
{
    const json_t *value = field(object, key);

    if (value && !json_is_number(value))
        input_fail(in, key, "is not a number");
    return json_is_number(value) ? json_number_value(value) : otherwise;
}

uint64_t input_time(struct json_input *in, const json_t *object, const char *key,
                    const char *exact_key)
{
    if (input_has(object, exact_key))
        return input_u64(in, object, exact_key, 0);

    /* A double holds the time of day to about a microsecond. */
    const double microseconds = round(input_real(in, object, key, -1) * 1e6);
    if (microseconds >= 0 && microseconds < 0x1p63 / 1000)
        return (uint64_t)microseconds * NS_PER_US;
    input_fail(in, key, "is missing or out of range");
    return 0;
}

const char *input_text(struct json_input *in, const json_t *object, const char *key,
                       struct arena *arena)
{
    const json_t *value = field_of_type(in, object, key, JSON_STRING, "is not a string");

    return schema_copy_text(arena, json_string_value(value));
}

unsigned input_choice(struct json_input *in, const json_t *object, const char *key,
                      const char *const *names, unsigned count, unsigned otherwise)
{
    const json_t *value = field_of_type(in, object, key, JSON_STRING, "is not a string");

    if (!value)
        return otherwise;
    for (unsigned i = 0; i < count; i++)
        if (strcmp(names[i], json_string_value(value)) == 0)
            return i;
    input_fail(in, key, "has a value that this release does not know");
    return otherwise;
}

json_t *input_object(struct json_input *in, const json_t *object, const char *key)
{
    return field_of_type(in, object, key, JSON_OBJECT, "is not an object");
}

bool input_check_length(struct json_input *in, const char *key, size_t length, size_t most)
{
    if (length <= most)
        return true;
    if (!in->failed)
        error_fail(in->err, "\"%s\" has more than the limit of %zu entries", key, most);
    in->failed = true;
    return false;
}

json_t *input_array(struct json_input *in, const json_t *object, const char *key, size_t most)
{
    json_t *array = field_of_type(in, object, key, JSON_ARRAY, "is not an array");

    return input_check_length(in, key, json_array_size(array), most) ? array : NULL;
}

json_t *input_objects(struct json_input *in, const json_t *object, const char *key, size_t most)
{
    json_t *array = input_array(in, object, key, most);

    for (size_t i = 0; i < json_array_size(array); i++) {
        if (!json_is_object(json_array_get(array, i))) {
            input_fail(in, key, "holds something that is not an object");
            return NULL;
        }
    }
    return array;
}
