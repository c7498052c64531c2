/* Finds sets by name. The user's own hide the built-in ones. */
#include "countertop/event/set.h"

#include <dirent.h>
#include <strings.h>

#include "countertop/base/buffer.h"
#include "countertop/base/embedded.h"
#include "countertop/base/rights.h"
#include "countertop/base/text.h"
#include "event/sets/builder.h"

#define SETS      "sets/"
#define EXTENSION ".ini"

enum {
    MAX_INCLUDES = 8
};

struct set_source {
    const char *name;
    const char *path;
    const struct embedded_file *built_in; /* NULL for a file of the user's */
    bool loaded;
};

struct catalogue {
    struct arena arena;
    VECTOR(struct set_source) sources; /* by name; of two with one name, the user's comes first */
};

static bool has_extension(const char *file)
{
    const char *dot = strrchr(file, '.');

    return dot && strcasecmp(dot, EXTENSION) == 0;
}

bool set_is_path(const char *name)
{
    return strchr(name, '/') || has_extension(name);
}

static bool add_source(struct catalogue *catalogue, const char *directory, const char *file,
                       const struct embedded_file *built_in)
{
    if (*file == '.' || !has_extension(file))
        return true;

    const struct set_source source = {
        .name = arena_strndup(&catalogue->arena, file, strlen(file) - strlen(EXTENSION)),
        .path = arena_printf(&catalogue->arena, "%s%s", directory, file),
        .built_in = built_in,
    };
    return !catalogue->arena.failed && VECTOR_PUSH(&catalogue->sources, source);
}

static bool add_own_sources(struct catalogue *catalogue)
{
    const char *path = ini_user_path(&catalogue->arena, SETS);
    DIR *directory = path ? AS_USER(opendir(path)) : NULL;
    bool added = !catalogue->arena.failed;

    if (!directory)
        return added;
    for (const struct dirent *entry; added && (entry = readdir(directory));)
        added = add_source(catalogue, path, entry->d_name, NULL);
    closedir(directory);
    return added;
}

static int compare_sources(const void *left, const void *right)
{
    const struct set_source *a = left;
    const struct set_source *b = right;
    const int by_origin = COMPARE(a->built_in != NULL, b->built_in != NULL);

    return strcasecmp(a->name, b->name) ?: by_origin ?: strcmp(a->path, b->path);
}

static bool catalogue_read(struct catalogue *catalogue)
{
    for (size_t i = 0; i < embedded_file_count; i++) {
        const char *file = text_after(embedded_files[i].path, SETS);

        if (file && !add_source(catalogue, "share/" SETS, file, &embedded_files[i]))
            return false;
    }
    if (!add_own_sources(catalogue))
        return false;
    VECTOR_SORT(&catalogue->sources, compare_sources);
    return true;
}

static void catalogue_free(struct catalogue *catalogue)
{
    VECTOR_FREE(&catalogue->sources);
    arena_free(&catalogue->arena);
}

static bool is_hidden(const struct catalogue *catalogue, const struct set_source *source)
{
    return source > catalogue->sources.items && strcasecmp(source[-1].name, source->name) == 0;
}

static bool refuse_unknown(const struct catalogue *catalogue, const char *name, struct error *err)
{
    AUTO(buffer_free) struct buffer names = {0};

    VECTOR_FOR_EACH (source, &catalogue->sources)
        if (!is_hidden(catalogue, source))
            buffer_printf(&names, "%s%s", names.length ? ", " : "", source->name);
    error_usage(err, "unknown set '%s'", name);
    return error_remedy(err, "the sets are %s", buffer_text(&names));
}

/* No source is read twice, so a user's set can include the built-in one that it hides. */
static bool read_named(struct catalogue *catalogue, const char *name, struct ini_file *out,
                       struct error *err)
{
    bool seen = false;

    if (set_is_path(name))
        return ini_add_file(out, name, err);
    VECTOR_FOR_EACH (source, &catalogue->sources) {
        if (strcasecmp(source->name, name) != 0)
            continue;
        seen = true;
        if (source->loaded)
            continue;
        source->loaded = true;
        if (!source->built_in)
            return ini_add_file(out, source->path, err);
        return ini_add_text(out, source->path, source->built_in->data, source->built_in->size, err);
    }
    return seen ? error_usage(err, "set '%s' is included twice", name)
                : refuse_unknown(catalogue, name, err);
}

/* Moves the sections from `split` on before the others. */
static void move_to_front(struct ini_file *file, size_t split)
{
    struct ini_section *sections = file->sections.items;
    const size_t ranges[][2] = {
        {0, split}, {split, file->sections.count}, {0, file->sections.count}};

    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        for (size_t low = ranges[i][0], high = ranges[i][1]; low + 1 < high; low++, high--) {
            const struct ini_section kept = sections[low];

            sections[low] = sections[high - 1];
            sections[high - 1] = kept;
        }
}

/* Among the first `count` sections. */
static const struct ini_section *find_property(const struct ini_file *set, size_t count,
                                               const char *key)
{
    while (count--) {
        const struct ini_section *section = &set->sections.items[count];

        if (ini_is(section->kind, "set") && ini_find(section, key))
            return section;
    }
    return NULL;
}

const char *set_property(const struct ini_file *set, const char *key)
{
    const struct ini_section *section = find_property(set, set->sections.count, key);

    return section ? ini_value(section, key) : "";
}

static bool read_with_includes(struct catalogue *catalogue, const char *name, struct ini_file *out,
                               struct error *err)
{
    if (!read_named(catalogue, name, out, err))
        return false;
    for (size_t depth = 0, newest = out->sections.count;; depth++) {
        const struct ini_section *found = find_property(out, newest, "include");
        const size_t before = out->sections.count;

        if (!found)
            return true;

        const struct ini_section section = *found; /* reading more may move it */
        const struct ini_entry *include = ini_find(&section, "include");
        if (depth == MAX_INCLUDES)
            error_usage(err, "sets may include one another at most %d deep", MAX_INCLUDES);
        if (depth == MAX_INCLUDES || !read_named(catalogue, include->value, out, err))
            return ini_blame(&section, include->line, err);
        newest = out->sections.count - before;
        move_to_front(out, before);
    }
}

bool set_load(const char *name, struct ini_file *out, struct error *err)
{
    AUTO(catalogue_free) struct catalogue catalogue = {0};
    return (catalogue_read(&catalogue) || error_no_memory(err)) &&
           read_with_includes(&catalogue, name, out, err) && set_check(out, err);
}

/* A broken set is listed too, with its fault for a description. */
static bool visit_set(const char *name, set_visitor *visit, void *context)
{
    AUTO(ini_free) struct ini_file set = {0};
    struct error err;
    const char *description =
        set_load(name, &set, &err) ? set_property(&set, "description") : err.cause;
    return visit(&(struct set_entry){name, description}, context);
}

bool set_each(set_visitor *visit, void *context)
{
    AUTO(catalogue_free) struct catalogue catalogue = {0};
    bool go_on = catalogue_read(&catalogue);

    VECTOR_FOR_EACH (source, &catalogue.sources)
        if (go_on && !is_hidden(&catalogue, source))
            go_on = visit_set(source->name, visit, context);
    return go_on;
}
