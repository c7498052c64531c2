#include "countertop/options/config.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/ini.h"
#include "countertop/base/macros.h"
#include "countertop/base/text.h"

#define FIELD(name) offsetof(struct options, name)

struct config_loader {
    struct options *options;
    struct options unused; /* takes what does not apply to this run, so that it is still checked */
    const struct ini_file *file;
};

/* The subcommands that a section is for, as a bit each; 0 if it is unknown. */
static unsigned audience_of(const struct ini_section *section)
{
    if (*section->name)
        return 0;
    if (!*section->kind || ini_is(section->kind, "countertop"))
        return EVERY_SUBCOMMAND;
    for (unsigned i = 0; i < SUBCOMMAND_COUNT; i++)
        if (ini_is(section->kind, *subcommands[i].name ? subcommands[i].name : "monitor"))
            return 1U << i;
    return 0;
}

static const char *key_of(const struct ini_entry *entry)
{
    const char *undashed = text_after(entry->key, "--");

    return undashed ? undashed : entry->key;
}

static const struct option_spec *find_option(const char *key, bool configurable)
{
    return FIND(option, option_table, option_count,
                option->configurable == configurable && ini_is(key, option->name));
}

static bool refuse_key(const struct ini_entry *entry, struct error *err)
{
    AUTO(buffer_free) struct buffer keys = {0};

    if (!*entry->name && find_option(key_of(entry), false))
        return error_usage(err, "'%s' can be given only on the command line", entry->key);
    for (size_t i = 0; i < option_count; i++)
        if (option_table[i].configurable)
            buffer_printf(&keys, "%s%s", keys.length ? ", " : "", option_table[i].name);
    error_usage(err, "unknown key '%s%s%s'", entry->key, *entry->name ? " " : "", entry->name);
    return error_remedy(err, "the keys are %s", buffer_text(&keys));
}

static bool chooses_events(const struct option_spec *option)
{
    return option->field == FIELD(events) || option->field == FIELD(sets);
}

/* -e and --set are one choice: either replaces both. */
static bool replaces(const struct option_spec *a, const struct option_spec *b)
{
    return a->field == b->field || (chooses_events(a) && chooses_events(b));
}

/* Definitions add up instead, and the command line's come last. */
static bool may_be_replaced(const struct option_spec *option)
{
    return option->field != FIELD(defines);
}

/* The options that the command line or this subcommand's own section has settled, by row. */
struct settled {
    bool rows[MAX_OPTIONS];
};

static void settle(struct settled *settled, const struct option_spec *option)
{
    for (size_t i = 0; i < option_count; i++)
        settled->rows[i] |= may_be_replaced(option) && replaces(option, &option_table[i]);
}

/* A shell would have done this for the command line. */
static const char *expand_home(struct arena *arena, const char *path)
{
    const char *home = secure_getenv("HOME");

    if (!home || path[0] != '~' || (path[1] && path[1] != '/'))
        return path;
    return arena_printf(arena, "%s%s", home, path + 1);
}

static bool apply_entry(struct config_loader *loader, const struct ini_entry *entry,
                        unsigned audience, const struct settled *settled, struct error *err)
{
    const struct option_spec *option = *entry->name ? NULL : find_option(key_of(entry), true);
    const enum subcommand_id subcommand = loader->options->subcommand;

    if (!option)
        return refuse_key(entry, err);
    if (!(option->subcommands & audience))
        return error_usage(err, "'%s' is not an option of this section's subcommand", entry->key);
    if (!*entry->value)
        return error_usage(err, "'%s' has no value", entry->key);

    /* What is worth counting is seldom what is worth sampling. */
    const bool for_counting =
        chooses_events(option) && audience == EVERY_SUBCOMMAND && subcommand == SUBCOMMAND_RECORD;
    const bool applies = (option->subcommands & audience & 1U << subcommand) && !for_counting &&
                         !settled->rows[option - option_table];
    const char *value = option->type == OPTION_PATH
                            ? expand_home(&loader->unused.arena, entry->value)
                            : entry->value;
    if (!value)
        return error_no_memory(err);
    return option_apply(applies ? loader->options : &loader->unused, option, value, err) ||
           error_context(err, "%s", option->name);
}

static bool apply_sections(struct config_loader *loader, bool general,
                           const struct settled *settled, struct error *err)
{
    VECTOR_FOR_EACH (section, &loader->file->sections) {
        const unsigned audience = audience_of(section);

        if (!audience) {
            error_usage(err, "unknown section [%s]", section->kind);
            error_remedy(err, "use [countertop], [monitor] or a subcommand's name");
            return ini_blame(section, section->line, err);
        }
        if (general != (audience == EVERY_SUBCOMMAND))
            continue;
        VECTOR_FOR_EACH (entry, &section->entries)
            if (!apply_entry(loader, entry, audience, settled, err))
                return ini_blame(section, entry->line, err);
    }
    return true;
}

static void settle_own_section(const struct config_loader *loader, struct settled *settled)
{
    VECTOR_FOR_EACH (section, &loader->file->sections) {
        if (audience_of(section) != 1U << loader->options->subcommand)
            continue;
        VECTOR_FOR_EACH (entry, &section->entries) {
            const struct option_spec *option = find_option(key_of(entry), true);

            if (option)
                settle(settled, option);
        }
    }
}

static bool apply_file(struct options *options, const struct ini_file *file, struct error *err)
{
    struct config_loader loader = {.options = options, .file = file};
    struct settled by_arguments = {0};
    AUTO(vector_free) text_list own_defines = options->defines;

    for (size_t i = 0; i < option_count; i++)
        if (options->given[i])
            settle(&by_arguments, &option_table[i]);

    struct settled by_either = by_arguments;
    settle_own_section(&loader, &by_either);
    options->defines = (text_list){0};

    bool applied = apply_sections(&loader, true, &by_either, err) &&
                   apply_sections(&loader, false, &by_arguments, err);
    VECTOR_FOR_EACH (definition, &own_defines)
        applied = applied && (VECTOR_PUSH(&options->defines, *definition) || error_no_memory(err));
    options_free(&loader.unused);
    return applied;
}

bool config_apply(struct options *options, struct error *err)
{
    const char *path =
        options->config ? options->config : ini_user_path(&options->arena, "config.ini");
    AUTO(ini_free) struct ini_file file = {0};

    if (!path)
        return !options->arena.failed || error_no_memory(err);

    if (ini_add_file(&file, path, err)) {
        options->config = path;
        return apply_file(options, &file, err);
    }
    /* After su or setpriv, HOME may still be one that this user cannot look into. */
    return !options->config && (err->errnum == ENOENT || err->errnum == ENOTDIR ||
                                (err->errnum == EACCES && access(path, F_OK) != 0));
}

static unsigned find_line(const struct ini_file *file, const char *key, const char *value)
{
    VECTOR_FOR_EACH (section, &file->sections)
        VECTOR_FOR_EACH (entry, &section->entries)
            if (ini_is(key_of(entry), key) && strcmp(entry->value, value) == 0)
                return entry->line;
    return 0;
}

/* This is seldom asked, so the file is read again rather than each value's origin kept. A pipe
 * cannot be. */
unsigned config_line_of(const struct options *options, const char *key, const char *value)
{
    const struct option_spec *option = find_option(key, true);
    AUTO(ini_free) struct ini_file file = {0};
    struct stat status;

    if (!options->config || (may_be_replaced(option) && option_was_typed(options, key)) ||
        stat(options->config, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;

    return ini_add_file(&file, options->config, IGNORE_ERROR) ? find_line(&file, key, value) : 0;
}
