/* The shape of a set file. It is checked whole, also where this machine would skip a section. */
#include "countertop/base/buffer.h"
#include "countertop/base/limits.h"
#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "event/sets/builder.h"

enum {
    MAX_SET_ENTRIES = 4 * MAX_EVENTS
};

enum key_flags {
    KEY_REPEATS = 1 << 0,
    KEY_NAMED = 1 << 1, /* a name may follow the key */
    KEY_REQUIRED = 1 << 2,
    KEY_INTEGER = 1 << 3,
    KEY_REAL = 1 << 4,
};

static const struct kind_rule {
    const char *kind;
    bool named;
} kinds[] = {
    {"set", false},   {"define", false},  {"events", false},
    {"metric", true}, {"box-map", false}, {"obstacle", false},
};

static const struct key_rule {
    const char *kind;
    const char *key; /* NULL for any */
    unsigned flags;
} keys[] = {
    {"set", "description", 0},
    {"set", "include", 0},
    {"set", "when", 0},
    {"set", "needs", 0},
    {"set", "whole-sockets", 0},
    {"define", NULL, KEY_REPEATS},
    {"events", "event", KEY_REPEATS | KEY_NAMED},
    {"events", "every", KEY_REPEATS},
    {"events", "except", KEY_REPEATS},
    {"events", "modifiers", 0},
    {"events", "when", 0},
    {"events", "title", 0},
    {"events", "family", 0},
    {"events", "group", 0},
    {"events", "hidden", 0},
    {"events", "keep", 0},
    {"events", "authorization", KEY_INTEGER},
    {"events", "remedy", 0},
    {"events", "least-running-ms", KEY_INTEGER},
    {"events", "filtered", 0},
    {"metric", "formula", KEY_REQUIRED},
    {"metric", "when", 0},
    {"metric", "title", 0},
    {"metric", "unit", 0},
    {"metric", "scale", KEY_REAL},
    {"metric", "model", 0},
    {"metric", "sums-core-types", 0},
    {"metric", "parent", 0},
    {"metric", "threshold", KEY_REAL},
    {"metric", "locate", 0},
    {"metric", "meaning", 0},
    {"obstacle", "when", KEY_REQUIRED},
    {"obstacle", "needs", KEY_REQUIRED},
    {"box-map", "cpu", KEY_REPEATS | KEY_NAMED},
};

static const struct key_rule *find_key(const char *kind, const char *key)
{
    return ARRAY_FIND(known, keys,
                      ini_is(kind, known->kind) && (!known->key || ini_is(key, known->key)));
}

static bool refuse_key(const struct ini_section *section, const struct ini_entry *entry,
                       struct error *err)
{
    AUTO(buffer_free) struct buffer known = {0};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (ini_is(section->kind, keys[i].kind))
            buffer_printf(&known, "%s%s", known.length ? ", " : "", keys[i].key);
    error_usage(err, "unknown key '%s' in [%s]", entry->key, section->kind);
    return error_remedy(err, "its keys are %s", buffer_text(&known));
}

static bool check_entry(const struct ini_section *section, const struct ini_entry *entry,
                        struct error *err)
{
    const struct key_rule *rule = find_key(section->kind, entry->key);
    uint64_t integer;
    double real;

    if (!*section->kind)
        return error_usage(err, "'%s' must follow a heading, such as [events]", entry->key);
    if (!rule)
        return refuse_key(section, entry, err);
    if (*entry->name && !(rule->flags & KEY_NAMED))
        return error_usage(err, "expected = after '%s'", entry->key);
    if (!*entry->value)
        return error_usage(err, "'%s' has no value", entry->key);
    if (!(rule->flags & KEY_REPEATS) && ini_find(section, entry->key) != entry)
        return error_usage(err, "'%s' is set again on line %u", entry->key,
                           ini_find(section, entry->key)->line);
    if ((rule->flags & KEY_INTEGER) &&
        (!number_parse(entry->value, &integer) || integer > UINT32_MAX))
        return error_usage(err, "%s: '%s' is not a whole number of 32 bits", entry->key,
                           entry->value);
    if ((rule->flags & KEY_REAL) && (!number_parse_real(entry->value, &real) || real == 0))
        return error_usage(err, "%s: '%s' is not a number other than 0", entry->key, entry->value);
    return true;
}

static bool check_heading(const struct ini_section *section, struct error *err)
{
    if (!*section->kind)
        return true;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (ini_is(section->kind, kinds[i].kind) && kinds[i].named == (*section->name != '\0'))
            return true;
    error_usage(err, "unknown section [%s%s%s]", section->kind, *section->name ? " " : "",
                section->name);
    return error_remedy(
        err, "a set has [set], [define], [events], [metric NAME], [obstacle] and [box-map]");
}

static bool check_required(const struct ini_section *section, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if ((keys[i].flags & KEY_REQUIRED) && ini_is(section->kind, keys[i].kind) &&
            !ini_find(section, keys[i].key))
            return error_usage(err, "[%s %s] has no %s", section->kind, section->name, keys[i].key);
    return true;
}

bool set_check(const struct ini_file *set, struct error *err)
{
    size_t entries = 0;

    VECTOR_FOR_EACH (section, &set->sections) {
        entries += section->entries.count;
        if (entries > MAX_SET_ENTRIES)
            return error_usage(err, "%s: a set may have at most %d settings", section->path,
                               MAX_SET_ENTRIES);
        if (!check_heading(section, err))
            return ini_blame(section, section->line, err);
        VECTOR_FOR_EACH (entry, &section->entries)
            if (!check_entry(section, entry, err))
                return ini_blame(section, entry->line, err);
        if (!check_required(section, err))
            return ini_blame(section, section->line, err);
    }
    return true;
}
