/* Checks an option's value and stores it in its field. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "countertop/base/buffer.h"
#include "countertop/base/clock.h"
#include "countertop/base/ini.h"
#include "countertop/base/number.h"
#include "countertop/options/options.h"

static bool parse_choice(const struct option_spec *option, const char *value, uint32_t *out,
                         struct error *err)
{
    AUTO(buffer_free) struct buffer list = {0};

    for (uint32_t i = 0; option->choices[i]; i++) {
        if (strcasecmp(option->choices[i], value) == 0) {
            *out = i;
            return true;
        }
        buffer_printf(&list, "%s%s", list.length ? ", " : "", option->choices[i]);
    }
    error_usage(err, "'%s' is not known", value);
    return error_remedy(err, "choose one of %s", buffer_text(&list));
}

static bool parse_number(const struct option_spec *option, const char *value, double *out,
                         struct error *err)
{
    const bool whole = option->type == OPTION_INTEGER;
    uint64_t integer;

    if (number_parse(value, &integer))
        *out = (double)integer;
    else if (!number_parse_real(value, out) || (whole && *out != floor(*out)))
        *out = NAN;

    if (option->type == OPTION_LIMIT && strcasecmp(value, "off") == 0) {
        *out = 0;
        return true;
    }
    if (*out >= option->least && *out <= option->most)
        return true;
    if (isnan(*out))
        error_usage(err, "'%s' is not a %snumber", value, whole ? "whole " : "");
    else
        error_usage(err, "%s is out of range", value);
    return error_remedy(err, "give one from %.16g to %.16g%s%s", option->least, option->most,
                        option->type == OPTION_LIMIT ? ", or off" : "",
                        !whole && strchr(value, ',') ? ", with a point before the decimals" : "");
}

static bool store_number(const struct option_spec *option, const char *value, void *field,
                         struct error *err)
{
    double number;

    if (!parse_number(option, value, &number, err))
        return false;
    if (option->type == OPTION_SECONDS)
        number *= (double)NS_PER_SECOND;
    else if (option->type == OPTION_MILLISECONDS)
        number *= (double)NS_PER_MS;

    if (option->type == OPTION_REAL || option->type == OPTION_LIMIT)
        *(double *)field = number;
    else
        *(uint64_t *)field = (uint64_t)round(number);
    return true;
}

static bool store_quantity(const struct option_spec *option, const char *value, uint64_t *field,
                           struct error *err)
{
    const bool bytes = option->type == OPTION_BYTES;
    double number;

    if (!(bytes ? number_parse_bytes : number_parse_seconds)(value, &number)) {
        error_usage(err, "'%s' is not a %s", value, bytes ? "size" : "length of time");
    } else if (number < option->least || number > option->most) {
        error_usage(err, "%s is too %s", value, number < option->least ? "little" : "much");
    } else {
        *field = (uint64_t)(bytes ? number : number * (double)NS_PER_SECOND);
        return true;
    }
    if (bytes)
        return error_remedy(err, "give one such as 500M or 2G, from %gK to %gT",
                            option->least / 0x1p10, option->most / 0x1p40);
    return error_remedy(err, "give one such as 90m, 36h or 14d, from %gs to %gd", option->least,
                        option->most / 86400);
}

static bool store_text(struct options *options, const struct option_spec *option, const char *value,
                       void *field, struct error *err)
{
    uint32_t choice = 0;

    if (option->type == OPTION_PATH && !*value)
        return error_usage(err, "the path is empty");
    if (option->choices && !parse_choice(option, value, &choice, err))
        return false;

    const char *text =
        option->choices ? option->choices[choice] : arena_strdup(&options->arena, value);
    if (!text)
        return error_no_memory(err);
    if (option->type == OPTION_LIST)
        return VECTOR_PUSH((text_list *)field, text) || error_no_memory(err);
    *(const char **)field = text;
    return true;
}

bool option_apply(struct options *options, const struct option_spec *option, const char *value,
                  struct error *err)
{
    void *field = (char *)options + option->field;

    switch (option->type) {
    case OPTION_FLAG:
        return ini_parse_truth(value ?: "yes", field) ||
               error_usage(err, "'%s' is neither yes nor no", value);
    case OPTION_TALLY:
        return ++*(uint64_t *)field;
    case OPTION_CHOICE:
        return parse_choice(option, value, field, err);
    case OPTION_TEXT:
    case OPTION_PATH:
    case OPTION_LIST:
        return store_text(options, option, value, field, err);
    case OPTION_DURATION:
    case OPTION_BYTES:
        return store_quantity(option, value, field, err);
    case OPTION_INTEGER:
    case OPTION_REAL:
    case OPTION_LIMIT:
    case OPTION_SECONDS:
    case OPTION_MILLISECONDS:
        break;
    }
    return store_number(option, value, field, err);
}

bool option_was_typed(const struct options *options, const char *name)
{
    return FIND(option, option_table, option_count,
                options->given[option - option_table] && strcmp(option->name, name) == 0);
}
